let
  interface = "mb-hyprspace";
  port = 8001;
in
{
  title = "Hyprspace";
  description = "IP over libp2p streams, with the hosts as each other's bootstrap peers";
  packages = [ "hyprspace" ];
  install.hint = "Put hyprspace on PATH, from nixpkgs or github.com/hyprspace/hyprspace.";
  binaries = [ "hyprspace" ];
  version = "hyprspace version";
  inherit interface;
  family = 4;
  ports = {
    tcp = [ port ];
    udp = [ port ];
  };
  # AutoNAT waits 15 s and AutoRelay 10 s, and its search for peers backs off to once a minute.
  traversal = {
    connectSeconds = 130;
    directSeconds = 30;
  };
  contacts = [
    "p2p.privatevoid.net" # delegated routing
    "gateway" # NAT-PMP
    "239.255.255.250" # UPnP
    "224.0.0.251" # mDNS
    "ff02::fb"
  ];

  settings = {
    mtu = {
      default = 1420;
      max = 1420;
      description = "MTU of the tunnel; Hyprspace's buffers hold 1,420 bytes";
    };
    transport = {
      default = "auto";
      choices = [
        "auto"
        "quic"
        "tcp"
      ];
      description = "What carries the streams; auto offers both, and libp2p dials QUIC first";
    };
  };

  hostKeys = {
    secret = [ "private.key" ];
    public = [ "peer.id" ];
    script = ''
      hyprspace keygen --private-key-file "$out/private.key" --public-key-file "$out/peer.id"
    '';
  };

  node =
    {
      self,
      peers,
      secret,
      settings,
      dirs,
      nat,
      hub,
    }:
    let
      quic = "udp/${toString port}/quic-v1";
      tcp = "tcp/${toString (if nat then 443 else port)}";
      transports = {
        auto = [
          tcp
          quic
        ];
        quic = [ quic ];
        tcp = [ tcp ];
      };
      addresses =
        ip:
        let
          protocol = if builtins.match ".*:.*" ip == null then "ip4" else "ip6";
        in
        map (way: "/${protocol}/${ip}/${way}") transports.${settings.transport};
      # A wildcard of libp2p's is for one IP version.
      listen = if self.listen == "::" then [ "0.0.0.0" "::" ] else [ self.listen ];
      id = host: host.public."peer.id";

      # The hub relays only once a second public node has called it back. By default the public
      # bootstrap peers do that. This one has a network of its own, in a range that serves nobody.
      bootstrapPeer = {
        name = "bootstrap";
        pre = ''
          umask 077
          cd ${dirs.state}
          [ -e bootstrap.key ] || hyprspace keygen --private-key-file bootstrap.key --public-key-file bootstrap.id
          printf '{"privateKey":"%s","listenAddresses":["/ip4/192.31.196.2/tcp/8001"],"bootstrapPeers":["%s"]}' \
            "$(cat bootstrap.key)" ${builtins.head (addresses hub.address)}/p2p/${id hub} > bootstrap.json
        '';
        run = ''
          export DBUS_SYSTEM_BUS_ADDRESS=unix:path=/dev/null
          exec 3< /proc/self/ns/net
          exec unshare --net sh -ec '
            ip link add eth0 type veth peer name mb-bootstrap netns /proc/self/fd/3
            nsenter --net=/proc/self/fd/3 ip address add 192.31.196.1/30 dev mb-bootstrap
            nsenter --net=/proc/self/fd/3 ip link set mb-bootstrap up
            ip address add 192.31.196.2/30 dev eth0
            ip link set lo up
            ip link set eth0 up
            ip route add ${hub.address} via 192.31.196.1
            exec hyprspace up --interface mb-bootstrap --config ${dirs.state}/bootstrap.json'
        '';
        post = "wait_for hyprspace status --interface mb-bootstrap";
        cleanup = ''
          ip link delete mb-bootstrap 2>/dev/null || true
          rm -f /run/hyprspace-rpc.mb-bootstrap.sock
        '';
      };
    in
    {
      files."hyprspace.json" = builtins.toJSON {
        listenAddresses = builtins.concatMap addresses listen;
        bootstrapPeers = builtins.concatMap (
          peer: map (address: "${address}/p2p/${id peer}") (addresses peer.reach)
        ) (builtins.filter (peer: peer.reach != null) peers);
        peers = map (peer: {
          inherit (peer) name;
          id = id peer;
        }) peers;
      };

      services = [
        {
          name = "hyprspace";
          # The key has to be in the configuration, and a lock file is written beside that.
          pre = ''
            umask 077
            {
              printf '{"privateKey":"%s",' "$(cat ${secret "private.key"})"
              tail -c +2 ${dirs.config}/hyprspace.json
            } > ${dirs.state}/hyprspace.json
          '';
          # Out of reach of D-Bus, it cannot reconfigure the system's resolver.
          run = ''
            export DBUS_SYSTEM_BUS_ADDRESS=unix:path=/dev/null
            exec hyprspace up --interface ${interface} --config ${dirs.state}/hyprspace.json
          '';
          post = ''
            wait_for hyprspace status --interface ${interface}
            ip link set ${interface} mtu ${toString settings.mtu}
          '';
          cleanup = "rm -f /run/hyprspace-rpc.${interface}.sock";
        }
      ]
      ++ (if nat && self.name == hub.name then [ bootstrapPeer ] else [ ]);

      direct = ''
        hyprspace status --interface ${interface} | grep -F "@$peer_name " |
          grep -v p2p-circuit | grep -qF "/ip4/$peer_address/"
      '';
    };
}
