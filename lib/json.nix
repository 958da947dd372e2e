# The runner's way in. Its request arrives as JSON, so no user's text is ever read as Nix.
{ requestFile }:
let
  request = builtins.fromJSON (builtins.readFile (/. + requestFile));
  vpnLib = import ./vpn.nix;

  load =
    file:
    let
      declaration = import (/. + file);
    in
    if builtins.isAttrs declaration then
      declaration
    else
      throw "a declaration is a plain attribute set, not a ${builtins.typeOf declaration}";

  answers = {
    plain = query: load query.file;

    units = query: import ./units.nix query.arguments;

    vpn =
      query:
      let
        vpn = load query.file;
      in
      if builtins.isFunction (vpn.node or null) then
        vpnLib.describe vpn
      else
        throw "node: it must be a function from { self, peers, ... } to { files, services, direct }";

    node =
      query:
      vpnLib.render (load query.file) {
        inherit (query)
          host
          hosts
          shared
          dirs
          settings
          relayed
          nat
          stun
          ;
        secret = name: query.secrets.${name} or (throw "hostKeys.secret does not list '${name}'");
      };
  };

  # Asking for the field names, then for one field at a time, shows which one does not evaluate.
  answer =
    query:
    let
      whole = answers.${query.kind} query;
    in
    if query.fieldNames or false then
      builtins.attrNames whole
    else if query ? field then
      whole.${query.field}
    else
      whole;
in
map answer request
