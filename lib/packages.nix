# The packages that a VPN's folder names.
folder:
let
  vpn = import (folder + "/vpn.nix");
  ownFile = folder + "/packages.nix";
  isStock = !builtins.pathExists ownFile;
in
{
  inherit isStock;
  # With those that only a setting or a kernel without its module asks for.
  binaries =
    vpn.binaries
    ++ vpn.kernel.fallbackBinaries or [ ]
    ++ builtins.catAttrs "program" (builtins.attrValues (vpn.implementations or { }))
    ++ builtins.concatMap (
      setting: builtins.concatLists (builtins.attrValues (setting.binaries or { }))
    ) (builtins.attrValues (vpn.settings or { }));

  resolve =
    {
      pkgs,
      allowUnfree ? false,
    }:
    let
      inherit (pkgs) lib;
      # A second nixpkgs, so that accepting this VPN's licence accepts no other.
      permissive = import pkgs.path {
        inherit (pkgs.stdenv.hostPlatform) system;
        inherit (pkgs) overlays;
        config.allowUnfree = true;
      };
      own = if isStock then { } else import ownFile (if allowUnfree then permissive else pkgs);
      missing =
        name:
        throw "${baseNameOf folder}/vpn.nix: packages: nixpkgs has no '${name}'. Define it in a packages.nix beside that file.";
    in
    map (
      name: own.${name} or (lib.attrByPath (lib.splitString "." name) (missing name) pkgs)
    ) vpn.packages;
}
