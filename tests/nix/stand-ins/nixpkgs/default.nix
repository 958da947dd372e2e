# Packages of links to this machine's programs. The test writes machine.json.
{ system, ... }:
let
  lib = import ./lib.nix;
  machine = builtins.fromJSON (builtins.readFile ./machine.json);

  build =
    name: attributes: script:
    derivation (
      attributes
      // {
        inherit name system;
        builder = machine.programs.bash.bash;
        PATH = dirOf machine.programs.coreutils.mkdir;
        args = [
          "-euc"
          # Nix kills a builder whose output closes, as that of coreutils does just before it exits.
          "${script}\nexit"
        ];
      }
    );
  packages = lib.mapAttrs (
    name: programs:
    build name { } ''
      mkdir -p $out/bin
      ${toString (lib.attrValues (lib.mapAttrs (as: file: "ln -s ${file} $out/bin/${as};") programs))}
    ''
  ) machine.programs;

  buildPythonPackage =
    { pname, version, src, ... }:
    let
      inherit ((lib.importTOML "${src}/pyproject.toml").tool.hatch.build.targets) wheel;
      copies = wheel.force-include // lib.genAttrs wheel.packages baseNameOf;
      copy = from: "mkdir -p $out/${dirOf copies.${from}}; cp -r ${src}/${from} $out/${copies.${from}}; chmod -R u+w $out;";
    in
    build "${pname}-${version}" { } ''
      ${toString (map copy (wheel.packages ++ lib.attrNames wheel.force-include))}
      ${machine.programs.python3.python3} -m compileall -q --invalidation-mode unchecked-hash $out
    ''
    // { inherit version; };

  withPackages =
    choose:
    build "python3-env" { } ''
      mkdir -p $out/bin $out/${machine.sitePackages}
      ln -s ${machine.programs.python3.python3} $out/bin/python3
      echo home = ${dirOf machine.programs.python3.python3} > $out/pyvenv.cfg
      printf '%s\n' ${toString (choose { })} ${machine.dependencies} > $out/${machine.sitePackages}/all.pth
      printf '%s\n' "#!$out/bin/python3" 'from meshbench.cli.app import main' 'main()' > $out/bin/meshbench
      chmod +x $out/bin/meshbench
    '';
in
packages
// {
  inherit lib;
  path = ./.;
  overlays = [ ];
  stdenv.hostPlatform = { inherit system; };

  tailscale = packages.tailscale // { derper = packages."tailscale.derper"; };
  zerotierone.override = _: packages.zerotierone;
  rustPlatform.buildRustPackage = _: packages.vpncloud;

  python3 = packages.python3 // { inherit withPackages; };
  python3Packages.callPackage = file: _: import file { inherit lib buildPythonPackage; python = null; };

  runCommand = name: _: build name { };
  writeShellScriptBin =
    name: text:
    build name { text = "#!${packages.bash}/bin/bash\n${text}"; } ''
      mkdir -p $out/bin
      printf %s "$text" > $out/bin/${name}
      chmod +x $out/bin/${name}
    '';
}
