# The functions of nixpkgs' library that the flake's apps call.
let
  inherit (builtins) concatStringsSep filter;
  within =
    outer: inner: builtins.substring 0 (builtins.stringLength outer + 1) "${inner}/" == "${outer}/";
in
builtins
// rec {
  attrByPath = path: default: set: builtins.foldl' (at: name: at.${name} or default) set path;
  attrVals = names: set: map (name: set.${name}) names;
  escapeShellArgs = words: toString (map (w: "'${builtins.replaceStrings [ "'" ] [ "'\\''" ] w}'") words);
  filterAttrs = keep: set: removeAttrs set (filter (name: !keep name set.${name}) (builtins.attrNames set));
  genAttrs =
    names: make:
    builtins.listToAttrs (
      map (name: {
        inherit name;
        value = make name;
      }) names
    );
  getExe = package: "${package}/bin/${package.name}";
  importTOML = file: fromTOML (builtins.readFile file);
  makeBinPath = packages: concatStringsSep ":" (map (package: "${package}/bin") packages);
  splitString = separator: text: filter builtins.isString (builtins.split "[${separator}]" text);
  subtractLists = items: filter (each: !builtins.elem each items);

  fileset = {
    unions = map toString;
    toSource =
      { root, fileset }:
      builtins.path {
        name = "source";
        path = root;
        filter = path: _: builtins.any (kept: within kept path || within path kept) fileset;
      };
  };
}
