let
  interface = "mb-wireguard";
  port = 51820;
  overlay = host: "10.101.0.${toString host.index}";

  # The Rust programs would otherwise become the user who logged in, and a service has none.
  commands = rec {
    auto = ''
      if ip link add ${interface} type wireguard 2>/dev/null; then exec sleep infinity; fi
      ${wireguard-go}
    '';
    kernel = ''
      ip link add ${interface} type wireguard
      exec sleep infinity
    '';
    wireguard-go = "exec wireguard-go --foreground ${interface}";
    boringtun = "exec boringtun-cli --foreground --disable-drop-privileges ${interface}";
    gotatun = "exec gotatun --foreground --disable-drop-privileges ${interface}";
  };
in
{
  title = "WireGuard";
  description = "A full mesh of static WireGuard peers, in the kernel where it can be";
  packages = [
    "wireguard-tools"
    "wireguard-go"
    "boringtun"
  ];
  install.debian = [
    "wireguard-tools"
    "wireguard-go"
  ];
  binaries = [ "wg" ];
  kernel = {
    module = "wireguard";
    fallbackBinaries = [ "wireguard-go" ];
  };
  implementations = {
    kernel.title = "kernel";
    wireguard-go = {
      title = "wireguard-go";
      program = "wireguard-go";
    };
    boringtun = {
      title = "BoringTun";
      program = "boringtun-cli";
      cargo = "boringtun-cli@0.7.1";
    };
    gotatun = {
      title = "GotaTun";
      program = "gotatun";
      cargo = "gotatun-cli@0.10.2";
    };
  };
  version = ''if [ -n "$carrier" ]; then "$carrier" --version; else uname -sr; fi'';
  inherit interface;
  family = 4;
  startSeconds = 0.8;
  ports.udp = [ port ];
  # It makes no attempt at a path that it was not given. BoringTun's first keepalive takes 25 s.
  traversal = {
    connectSeconds = 35;
    directSeconds = 0;
  };

  settings = {
    mtu = {
      default = 1420;
      description = "MTU of the tunnel";
    };
    implementation = {
      default = "auto";
      choices = [
        "auto"
        "kernel"
        "wireguard-go"
        "boringtun"
        "gotatun"
      ];
      description = "What carries the packets; auto is the kernel, or else wireguard-go";
    };
  };

  hostKeys = {
    secret = [ "private.key" ];
    public = [ "public.key" ];
    script = ''
      wg genkey > "$out/private.key"
      wg pubkey < "$out/private.key" > "$out/public.key"
    '';
  };

  node =
    {
      self,
      peers,
      secret,
      settings,
      dirs,
      hub,
      nat,
      endpoint,
      canMeet,
    }:
    let
      when = condition: text: if condition then text else "";
      isRouter = nat && self.name == hub.name;
      # The hub's wider range takes whatever belongs to no other peer.
      range = peer: if nat && peer.name == hub.name then "10.101.0.0/24" else "${overlay peer}/32";
    in
    {
      files."peers.conf" = builtins.concatStringsSep "\n" (
        map (peer: ''
          [Peer]
          PublicKey = ${peer.public."public.key"}
          AllowedIPs = ${range peer}
          ${when (peer.reach != null) "Endpoint = ${endpoint peer.reach port}"}
          ${when (self.reach == null) "PersistentKeepalive = 25"}
        '') (builtins.filter (canMeet self) peers)
      );

      services = [
        {
          name = "wireguard";
          run = commands.${settings.implementation};
          post = ''
            # Not `wg show`, which deletes a socket that is bound but does not yet listen.
            listening() {
              ip link show type wireguard | grep -q ' ${interface}:' ||
                grep -q ' 00010000 .*/${interface}.sock$' /proc/net/unix
            }
            wait_for listening
            wg set ${interface} listen-port ${toString port} private-key ${secret "private.key"}
            ip address add ${overlay self}/24 dev ${interface}
            ip link set ${interface} mtu ${toString settings.mtu} up
            # Last: a keepalive begins a handshake at once, and a failed one costs 5 s.
            wg addconf ${interface} ${dirs.config}/peers.conf
            ${when isRouter "echo 1 > /proc/sys/net/ipv4/conf/${interface}/forwarding"}
          '';
          cleanup = ''
            ip link delete ${interface} 2>/dev/null || true
            rm -f /run/wireguard/${interface}.sock
          '';
        }
      ];

      direct = ''wg show ${interface} endpoints | grep -qF "$peer_address:"'';
    };
}
