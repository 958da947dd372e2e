let
  interface = "mb-zerotier";
  port = 9993;
  # Random by default, which no firewall rule could name.
  secondPort = 9994;
  subnet = "10.107.0";
in
{
  title = "ZeroTier";
  description = "Virtual Ethernet, with the first host as its only root and its controller";
  packages = [ "zerotierone" ];
  install.hint = "Put a zerotier-one that has the controller on PATH; `nix run .#bench-full` does.";
  binaries = [ "zerotier-one" ];
  version = "zerotier-one -v";
  inherit interface;
  family = 4;
  startSeconds = 12;
  relays = true;
  ports.udp = [
    port
    secondPort
  ];
  # TCP fallback begins 60 s after the start, and at the next greeting of the root after that.
  traversal = {
    connectSeconds = 60;
    directSeconds = 45;
    fallbackSeconds = 150;
    fallbackBinaries = [ "tcp-proxy" ];
  };

  settings = {
    mtu = {
      default = 2800;
      min = 1280;
      max = 10000;
      description = "MTU of the virtual network; ZeroTier splits frames to fit the link";
    };
    threads = {
      default = 1;
      min = 1;
      max = 64;
      description = "Threads that read the tunnel; ZeroTier wants fewer than there are cores";
    };
  };

  # A moon would leave the public roots in place. A planet replaces them.
  sharedKeys = {
    secret = [ "root.secret" ];
    public = [
      "root.public"
      "planet.base64"
    ];
    script = ''
      scratch=$(mktemp -d)
      trap 'rm -rf "$scratch"' EXIT
      cd "$scratch"
      zerotier-one -i generate "$out/root.secret" "$out/root.public"
      endpoints=$(printf '"%s/${toString port}",' "$hub_address" ''${hub_address6:-})
      zerotier-one -i initmoon "$out/root.public" | sed \
        -e 's|"worldType": "moon"|"worldType": "planet"|' \
        -e "s|\"stableEndpoints\": \[\]|\"stableEndpoints\": [''${endpoints%,}]|" \
        > world.json
      grep -q '"planet"' world.json
      grep -qF "$hub_address/" world.json
      zerotier-one -i genmoon world.json
      base64 -w0 ./*.moon > "$out/planet.base64"
    '';
  };

  hostKeys = {
    secret = [ "identity.secret" ];
    public = [ "identity.public" ];
    script = ''
      if $is_hub; then
        cp "$shared/root.secret" "$out/identity.secret"
        cp "$shared/root.public" "$out/identity.public"
      else
        zerotier-one -i generate "$out/identity.secret" "$out/identity.public"
      fi
    '';
  };

  node =
    {
      self,
      peers,
      hub,
      shared,
      secret,
      settings,
      dirs,
      nat,
    }:
    let
      nodeId = host: builtins.substring 0 10 host.public."identity.public";
      isHub = self.name == hub.name;
      network = "${nodeId hub}000001";
      cli = "zerotier-one -q -D${dirs.state}";

      # ZeroTier writes this cache only when it stops cleanly. A root that was killed would know
      # nobody until they next greet it, minutes later. The format is Peer::serializeForCache's.
      knownPath =
        peer:
        if peer.reach == null then
          "0000"
        else
          "$(printf 000104%02x%02x%02x%02x%04x ${builtins.replaceStrings [ "." ] [ " " ] peer.reach} ${toString port})";
      remember = peer: ''
        key=$(echo ${peer.public."identity.public"} | cut -d: -f3)
        printf '02%s00%s00%016x%s' ${nodeId peer} "$key" 0 "${knownPath peer}" |
          tr a-f A-F | basenc --base16 -d > peers.d/${nodeId peer}.peer
      '';

      fallbackRelay = {
        name = "fallback";
        run = ''
          if command -v tcp-proxy; then exec tcp-proxy; fi
          exec sleep infinity
        '';
      };

      member = host: {
        name = "controller.d/network/${network}/member/${nodeId host}.json";
        value = builtins.toJSON {
          objtype = "member";
          id = nodeId host;
          nwid = network;
          identity = host.public."identity.public";
          authorized = true;
          ipAssignments = [ "${subnet}.${toString host.index}" ];
        };
      };
      controller = builtins.listToAttrs (map member ([ self ] ++ peers)) // {
        "controller.d/network/${network}.json" = builtins.toJSON {
          objtype = "network";
          id = network;
          nwid = network;
          name = "meshbench";
          revision = 1;
          private = true;
          enableBroadcast = true;
          multicastLimit = 32;
          inherit (settings) mtu;
          routes = [ { target = "${subnet}.0/24"; } ];
          rules = [ { type = "ACTION_ACCEPT"; } ];
        };
      };
    in
    {
      files = (if isHub then controller else { }) // {
        devicemap = "${network}=${interface}\n";
        "local.conf" = builtins.toJSON {
          settings = {
            bind = if self.listen == self.address then [ self.address ] else [ ];
            primaryPort = port;
            secondaryPort = secondPort;
            portMappingEnabled = false;
            allowTcpFallbackRelay = nat;
            tcpFallbackRelay = "${builtins.head hub.reachedAt}/443";
            softwareUpdate = "disable";
            multicoreEnabled = settings.threads > 1;
            concurrency = settings.threads;
          };
        };
      };

      services = (if nat && isHub then [ fallbackRelay ] else [ ]) ++ [
        {
          name = "zerotier";
          pre = ''
            umask 077
            cd ${dirs.state}
            cp -RL --no-preserve=mode ${dirs.config}/. .
            cat ${secret "identity.secret"} > identity.secret
            echo ${shared."planet.base64"} | base64 -d > planet
            mkdir -p networks.d peers.d
            touch networks.d/${network}.conf
            ${if isHub then builtins.concatStringsSep "" (map remember peers) else ""}
          '';
          # -U: do not become the zerotier-one user, who cannot reach this folder.
          run = "exec zerotier-one -U ${dirs.state}";
          post = "wait_for ${cli} info";
        }
      ];

      direct = ''${cli} peers | grep -qE " DIRECT .* $peer_address/"'';
    };
}
