let
  interface = "mb-easytier";
  port = 11010;
  portal = "127.0.0.1:15888";
in
{
  title = "EasyTier";
  description = "Mesh with a shared network secret, and every pair of hosts listed as peers";
  packages = [ "easytier" ];
  install = {
    cargo = [ "easytier@2.0.3" ];
    buildTools.protoc = [
      "protobuf-compiler"
      "libprotobuf-dev"
    ];
  };
  binaries = [
    "easytier-core"
    "easytier-cli"
  ];
  version = "easytier-core --version";
  inherit interface;
  family = 4;
  relays = true;
  ports = {
    tcp = [ port ];
    udp = [ port ];
  };
  # Towards a symmetric NAT it guesses ports, in rounds that come further and further apart.
  traversal = {
    connectSeconds = 30;
    directSeconds = 45;
  };
  # 2.0 has no switch for its STUN servers. 2.6 has one for those on UDP only.
  contacts = [
    "stun*"
    "*.twilio.com"
    "turn.cloudflare.com"
    "fwa.lifesizecloud.com"
    # The resolvers that 2.6 falls back on.
    "223.5.5.5"
    "180.184.1.1"
  ];

  settings = {
    mtu = {
      default = 1360;
      max = 65515;
      description = "MTU of the tunnel";
    };
    transport = {
      default = "tcp";
      choices = [
        "tcp"
        "udp"
      ];
      description = "What carries data packets";
    };
    cipher = {
      default = "aes-gcm";
      choices = [
        "aes-gcm"
        "aes-256-gcm"
        "chacha20"
      ];
      description = "Cipher for data packets; 2.0 has only the first";
    };
    threads = {
      default = "auto";
      choices = [
        "auto"
        "1"
        "2"
      ];
      description = "Worker threads; auto is one in 2.0 and two in 2.6";
    };
  };

  sharedKeys = {
    secret = [ "network.secret" ];
    script = ''od -An -N24 -tx1 /dev/urandom | tr -d ' \n' > "$out/network.secret"'';
  };

  hostKeys = {
    secret = [ "network.secret" ];
    script = ''cp "$shared/network.secret" "$out/"'';
  };

  node =
    {
      self,
      peers,
      secret,
      settings,
      dirs,
      nat,
      stun,
      endpoint,
    }:
    let
      uri = transport: address: "${transport}://${endpoint address (if nat && transport == "tcp" then 443 else port)}";
      # Behind NAT it has both, as by default: UDP for holes, and TCP for where UDP is blocked.
      transports = if nat then [ "tcp" "udp" ] else [ settings.transport ];
      uris = address: map (transport: uri transport address) transports;
      # Each of its wildcards is for one IP version.
      listen = if self.listen == "::" then [ "0.0.0.0" "::" ] else [ self.listen ];
      peerUris = builtins.concatMap (peer: if peer.reach == null then [ ] else uris peer.reach) peers;
      # 2.0 asks the first two of its own STUN servers, by name, on the usual port.
      stunAddresses = builtins.concatMap (
        server: if builtins.match ".*:3478" server == null then [ ] else builtins.match "(.*):.*" server
      ) stun;
      renamesStun = builtins.length stunAddresses >= 2;
      withOwnHosts = when renamesStun ''
        unshare --mount sh -c 'mount --bind "$0" /etc/hosts && exec "$@"' ${dirs.config}/hosts \
      '';
      when = condition: text: if condition then text else "";
      # As options, so that a version without them refuses to start and is not mislabelled.
      options =
        when (settings.cipher != "aes-gcm") " --encryption-algorithm ${settings.cipher}"
        + when (settings.threads == "2") " --multi-thread";
    in
    {
      files.hosts = when renamesStun ''
        127.0.0.1 localhost
        ${builtins.elemAt stunAddresses 0} stun.miwifi.com
        ${builtins.elemAt stunAddresses 1} stun.chat.bilibili.com
      '';
      # Each version skips the keys that it does not know. The last table is completed in `pre`.
      files."easytier.toml" = ''
        hostname = "${self.name}"
        ipv4 = "10.106.0.${toString self.index}"
        listeners = ${builtins.toJSON (builtins.concatMap uris listen)}
        peer = [ ${builtins.concatStringsSep ", " (map (each: ''{ uri = "${each}" }'') peerUris)} ]
        rpc_portal = "${portal}"
        stun_servers = ${builtins.toJSON stun}
        stun_servers_v6 = []

        [flags]
        dev_name = "${interface}"
        default_protocol = "${settings.transport}"
        # EasyTier takes 20 bytes off for its encryption.
        mtu = ${toString (settings.mtu + 20)}
        # The default everywhere but in the configuration files of 2.0.
        latency_first = false
        # This is a further listener, which would take the port of one above.
        enable_ipv6 = false
        disable_upnp = true
        ${when (settings.threads == "1") "multi_thread = false"}

        [network_identity]
        network_name = "meshbench"
      '';

      services = [
        {
          name = "easytier";
          pre = ''
            umask 077
            {
              cat ${dirs.config}/easytier.toml
              echo "network_secret = \"$(cat ${secret "network.secret"})\""
            } > ${dirs.state}/easytier.toml
            rm -f ${dirs.state}/output
            mkfifo ${dirs.state}/output
          '';
          # It prints its configuration at start, secret and all.
          run = ''
            grep --line-buffered -v network_secret < ${dirs.state}/output &
            exec ${withOwnHosts}easytier-core --config-file ${dirs.state}/easytier.toml --rpc-portal ${portal}${options} \
              > ${dirs.state}/output 2>&1
          '';
          post = "wait_for ip link show ${interface}";
        }
      ];

      direct = ''easytier-cli --rpc-portal ${portal} peer | grep -qE " $peer_overlay[ /].* p2p "'';
    };
}
