# Turns a VPN's declaration into the scripts and files that a host runs.
# The runner and the Clan service both read a VPN through here, so they run the same commands.
let
  prelude = ''
    set -eu
    wait_for() {
      tries=0
      until "$@" >/dev/null 2>&1; do
        tries=$((tries + 1))
        [ "$tries" -lt 1500 ] || { echo "gave up waiting for: $*" >&2; return 1; }
        sleep 0.02
      done
    }
  '';

  # A value of the wrong type passes through, for the runner to refuse by the name of its field.
  script = text: if builtins.isString text then prelude + text else text;
  mapSet = change: value: if builtins.isAttrs value then builtins.mapAttrs change value else value;
  mapList = change: value: if builtins.isList value then map change value else value;
  withScripts = fields: mapSet (name: value: if builtins.elem name fields then script value else value);

  trim =
    text:
    let
      shorter = builtins.substring 0 (builtins.stringLength text - 1) text;
    in
    if text != "" && shorter + "\n" == text then trim shorter else text;
  trimAll = builtins.mapAttrs (_: trim);

  familyOf = address: if builtins.match ".*:.*" address == null then 4 else 6;
  endpoint = address: port: "${if familyOf address == 6 then "[${address}]" else address}:${toString port}";

  waysTo =
    host: caller: builtins.filter (address: builtins.elem (familyOf address) caller.families) host.reachedAt;
  canMeet = one: other: waysTo one other ++ waysTo other one != [ ];

  # On the flat network, a host's one address serves for everything.
  placed =
    host:
    {
      listen = host.address;
      reachedAt = [ host.address ];
      families = [ 4 ];
      sharesLan = false;
    }
    // host;

  normalise = {
    files = mapSet (_: file: if builtins.isString file then { text = file; } else file);
    services = mapList (withScripts [
      "pre"
      "run"
      "post"
      "cleanup"
    ]);
    direct = script;
  };
in
{
  # Everything but `node`, which needs keys.
  describe =
    vpn:
    builtins.mapAttrs (
      name: value:
      if name == "sharedKeys" || name == "hostKeys" then withScripts [ "script" ] value else value
    ) (removeAttrs vpn [ "node" ]);

  # `hosts` is a list of { name, index, address, public }, in ring order; the first is the hub.
  render =
    vpn:
    {
      host,
      hosts,
      shared,
      secret,
      dirs,
      settings ? { },
      relayed ? false,
      nat ? false,
      stun ? [ ],
    }:
    let
      own = builtins.head (builtins.filter (member: member.name == host) (map placed hosts));
      asSeenFromHere =
        member:
        let
          usable = waysTo member own;
        in
        member
        // {
          public = trimAll member.public;
          reach = if usable == [ ] then null else builtins.head usable;
        };
      members = map (member: asSeenFromHere (placed member)) hosts;
      arguments = {
        inherit
          secret
          dirs
          relayed
          nat
          stun
          endpoint
          canMeet
          ;
        self = asSeenFromHere own;
        peers = builtins.filter (member: member.name != host) members;
        hub = builtins.head members;
        shared = trimAll shared;
        settings = builtins.mapAttrs (_: setting: setting.default) vpn.settings // settings;
      };
      # A `node` is given only what it names, so that a later argument breaks no module.
      named = builtins.functionArgs vpn.node;
      node = vpn.node (if named == { } then arguments else builtins.intersectAttrs named arguments);
    in
    mapSet (name: normalise.${name} or (value: value)) node;
}
