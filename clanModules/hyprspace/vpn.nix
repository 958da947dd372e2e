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
      ];

      direct = ''
        hyprspace status --interface ${interface} | grep -F "@$peer_name " |
          grep -v p2p-circuit | grep -qF "/ip4/$peer_address/"
      '';
    };
}
