# The wheel, as a Python package.
{
  lib,
  buildPythonPackage,
  python,
}:
let
  root = ../.;
  pyproject = lib.importTOML (root + "/pyproject.toml");
  inherit (pyproject) project;
  inherit (pyproject.tool.hatch.build.targets) wheel;

  packagesOf = map (
    requirement: python.pkgs.${lib.head (builtins.match "([a-z0-9-]+).*" requirement)}
  );
  sources = [
    "pyproject.toml"
    project.readme
  ]
  ++ project.license-files
  ++ wheel.packages
  ++ lib.attrNames wheel.force-include;
in
buildPythonPackage {
  pname = project.name;
  version = lib.head (
    builtins.match ".*__version__ = \"([^\"]+)\".*" (
      builtins.readFile ../runner/meshbench/__init__.py
    )
  );
  pyproject = true;

  src = lib.fileset.toSource {
    inherit root;
    fileset = lib.fileset.unions (map (path: root + "/${path}") sources);
  };

  build-system = packagesOf pyproject.build-system.requires;
  dependencies = packagesOf project.dependencies;
  # nixpkgs chooses the versions, and a newer one must not stop a benchmark from starting.
  pythonRelaxDeps = true;
  pythonImportsCheck = [
    "meshbench.cli.app"
    "meshbench_analysis"
  ];

  meta = {
    inherit (project) description;
    license = lib.licenses.mit;
    mainProgram = "meshbench";
  };
}
