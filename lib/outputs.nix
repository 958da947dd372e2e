# The flake's outputs for one system.
{
  source,
  pkgs,
  clan-cli,
}:
let
  inherit (pkgs) lib;

  vpns = lib.mapAttrs (_: import ./packages.nix) (import ./folders.nix ../clanModules "vpn.nix");
  packagesOf =
    chosen:
    lib.concatMap (
      vpn:
      vpn.resolve {
        inherit pkgs;
        # Only bench-full has a VPN to which this applies; running it is the opt-in.
        allowUnfree = true;
      }
    ) (lib.attrValues chosen);
  tools = lib.attrVals (import ../clanModules/bench/tools.nix) pkgs;
  stockVpns = lib.filterAttrs (_: vpn: vpn.isStock) vpns;
  stock = tools ++ packagesOf stockVpns;
  # Less the programs that a setting can ask for and nixpkgs lacks.
  stockBinaries = lib.subtractLists [ "hyper-derp" "gotatun" ] (
    lib.concatMap (vpn: vpn.binaries) (lib.attrValues stockVpns)
  );
  full = tools ++ packagesOf vpns;

  wheel = pkgs.python3Packages.callPackage ./package.nix { };
  # An environment, not an application: the runner starts helpers with sys.executable.
  python = pkgs.python3.withPackages (_: [ wheel ]);

  # The user's own Nix and OpenSSH come first, since they know the user's configuration.
  fallbacks = [
    pkgs.gitMinimal
    pkgs.nix
    pkgs.openssh
  ];

  meshbench =
    name: prelude: arguments: programs:
    pkgs.writeShellScriptBin name ''
      export PATH="${lib.makeBinPath (programs ++ [ pkgs.coreutils ])}''${PATH:+:$PATH}:${lib.makeBinPath fallbacks}"
      export MESHBENCH_DECLARATIONS="''${MESHBENCH_DECLARATIONS:-${source}}"
      unset PYTHONHOME PYTHONPATH MESHBENCH_LAUNCHER
      ${prelude}
      exec ${python}/bin/meshbench ${lib.escapeShellArgs arguments} "$@"
    '';

  # Hints name this output, which takes any command; see runner/meshbench/system/invocation.py.
  hintsName = output: ''export MESHBENCH_FLAKE="${source}#${output}"'';

  # As with ./bench, the command is `run` unless another comes first.
  bench =
    output:
    meshbench "meshbench-run" ''
      ${hintsName output}
      case ''${1-} in --version | [a-z]*) ;; *) set -- run "$@" ;; esac
    '' [ ];
  command = output: meshbench "meshbench" ''${hintsName output} MESHBENCH_LAUNCHER="$0"'' [ ];

  app = description: package: {
    type = "app";
    program = lib.getExe package;
    meta = { inherit description; };
  };
  subcommand = arguments: meshbench "meshbench-${lib.head arguments}" (hintsName "bench") arguments;

  # The projects that the excerpts come from are named as in nixpkgs.
  excerptSources = lib.concatMap (name: [
    "--source"
    "${name}@${pkgs.${name}.version}=${pkgs.${name}.src}"
  ]) (lib.attrNames (lib.importTOML ../Listings/listings.toml).projects);

  check =
    name: programs: script:
    pkgs.runCommand "meshbench-check-${name}" { nativeBuildInputs = programs; } ''
      export HOME="$TMPDIR"
      ${script}
      touch "$out"
    '';

  packages = {
    default = command "default" stock;
    full = command "full" full;
    python-package = wheel;
  };
in
{
  inherit packages;

  apps = {
    bench = app "Measure the VPNs of stock nixpkgs" (bench "bench" stock);
    bench-full = app "Measure every VPN, with those built here or unfree" (bench "bench-full" full);
    deploy = app "Install the VPNs on machines/ through Clan" (subcommand [ "deploy" ] [ clan-cli ]);
    listings = app "Extract the thesis's source excerpts" (
      subcommand ([ "listings" ] ++ excerptSources) [ ]
    );
    report = app "Write the report of a run" (subcommand [ "report" ] [ ]);
    thesis = app "Write the thesis's figures and tables" (subcommand [ "thesis" ] [ ]);
  };

  checks = {
    declarations = check "declarations" [ packages.default ] "meshbench list";
    deadnix = check "deadnix" [ pkgs.deadnix ] "deadnix --fail ${source}";
    statix = check "statix" [ pkgs.statix ] "cd ${source} && statix check";
    binaries = check "binaries" [ ] ''
      for binary in ${lib.escapeShellArgs stockBinaries}; do
        PATH=${lib.makeBinPath stock} type -P "$binary" || { echo "no package has $binary"; exit 1; }
      done
    '';
    http3 = check "http3" [ pkgs.curl pkgs.nginx ] ''
      curl --version | grep -w HTTP3
      nginx -V 2>&1 | grep -w with-http_v3_module
    '';
  };

  devShells.default = pkgs.mkShellNoCC {
    packages = stock ++ [
      clan-cli
      pkgs.deadnix
      pkgs.ruff
      pkgs.statix
      (pkgs.python3.withPackages (
        ps:
        wheel.dependencies
        ++ [
          ps.hypothesis
          ps.mypy
          ps.playwright
          ps.pytest
        ]
      ))
      (pkgs.writeShellScriptBin "meshbench" ''exec python -m meshbench "$@"'')
    ];
    shellHook = ''
      root=$(git rev-parse --show-toplevel 2>/dev/null || pwd)
      export PYTHONPATH="$root/runner:$root/analysis''${PYTHONPATH:+:$PYTHONPATH}"
    '';
  };

  formatter = pkgs.nixfmt-tree;
}
