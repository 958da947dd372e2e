{
  description = "A mesh VPN benchmark that proves each number it reports";

  inputs = {
    clan-core.url = "https://git.clan.lol/clan/clan-core/archive/main.tar.gz";
    nixpkgs.follows = "clan-core/nixpkgs";
  };

  outputs =
    {
      self,
      clan-core,
      nixpkgs,
    }:
    let
      inherit (nixpkgs) lib;

      clan = clan-core.lib.clan {
        inherit self;
        imports = [ ./lib/clan.nix ];
      };

      perSystem = lib.genAttrs [ "x86_64-linux" "aarch64-linux" ] (
        system:
        import ./lib/outputs.nix {
          source = self;
          pkgs = nixpkgs.legacyPackages.${system};
          inherit (clan-core.packages.${system}) clan-cli;
        }
      );
      eachSystem = output: lib.mapAttrs (_: outputs: outputs.${output}) perSystem;

      # On macOS, ./bench says what to do instead, and needs nothing built for that.
      refusals = lib.genAttrs [ "aarch64-darwin" "x86_64-darwin" ] (
        _:
        lib.genAttrs [ "bench" "bench-full" ] (_: {
          type = "app";
          program = "${self}/bench";
          meta.description = "Say how to measure from macOS";
        })
      );
    in
    {
      apps = eachSystem "apps" // refusals;
      checks = eachSystem "checks";
      devShells = eachSystem "devShells";
      formatter = eachSystem "formatter";
      packages = eachSystem "packages";

      clan = clan.config;
      inherit (clan.config) clanInternals nixosConfigurations nixosModules;
    };
}
