let
  interface = "mb-innernet";
  port = 51823;
  overlay = host: "10.113.0.${toString host.index}";
in
{
  title = "innernet";
  description = "WireGuard peers that learn of each other from a server on the first host";
  packages = [
    "innernet"
    "wireguard-tools"
    "wireguard-go"
    "sqlite"
  ];
  install = {
    cargo = [
      "innernet@2.0.0"
      "innernet-server@2.0.0"
    ];
    hint = "It also needs Debian's wireguard-tools, wireguard-go and sqlite3.";
  };
  binaries = [
    "innernet"
    "innernet-server"
    "wg"
    "sqlite3"
  ];
  kernel = {
    module = "wireguard";
    fallbackBinaries = [ "wireguard-go" ];
  };
  version = ''
    if [ -n "$carrier" ]; then plane=$("$carrier" --version | head -n 1); else plane=$(uname -sr); fi
    echo "$(innernet --version), $plane"
  '';
  inherit interface;
  family = 4;
  startSeconds = 1.5;
  ports.udp = [ port ];
  # A member hears of another's address at its next fetch, a minute after the first.
  traversal = {
    connectSeconds = 100;
    directSeconds = 0;
  };

  settings = {
    mtu = {
      default = 1280;
      description = "MTU of the tunnel";
    };
    interval = {
      default = 60;
      min = 1;
      max = 60;
      description = "Seconds between a member's fetches of the list of peers";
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
      hub,
      peers,
      secret,
      settings,
      dirs,
      endpoint,
    }:
    let
      isHub = self.name == hub.name;
      folders = "--config-dir ${dirs.state} --data-dir ${dirs.state}";
      options = "${folders} --backend $backend --mtu ${toString settings.mtu}";
      configuration = "${dirs.state}/${interface}.conf";
      database = "${dirs.state}/${interface}.db";
      privateKey = "$(cat ${secret "private.key"})";
      chooseBackend = "if [ -S /run/wireguard/${interface}.sock ]; then backend=userspace; else backend=kernel; fi";

      # innernet would start wireguard-go as a daemon of its own, whose CPU nobody counts.
      dataPlane = {
        name = "wireguard";
        run = ''
          if ip link add ${interface} type wireguard 2>/dev/null; then
            ip link delete ${interface}
            touch ${dirs.state}/in-kernel
            exec sleep infinity
          fi
          exec wireguard-go --foreground ${interface}
        '';
        post = ''
          ready() {
            [ -e ${dirs.state}/in-kernel ] || grep -q ' 00010000 .*/${interface}.sock$' /proc/net/unix
          }
          wait_for ready
        '';
        cleanup = ''
          ip link delete ${interface} 2>/dev/null || true
          rm -f /run/wireguard/${interface}.sock /run/wireguard/${interface}.name ${dirs.state}/in-kernel
        '';
      };

      server = {
        name = "server";
        pre = ''
          umask 077
          [ ! -e ${database} ] || exit 0
          innernet-server ${folders} new --network-name ${interface} --network-cidr 10.113.0.0/24 \
            --external-endpoint ${endpoint self.reach port} --listen-port ${toString port} > /dev/null
          sed -i '/^private-key/d' ${configuration}
          echo "private-key = \"${privateKey}\"" >> ${configuration}
          sqlite3 -bail ${database} < ${dirs.config}/peers.sql
        '';
        run = ''
          ${chooseBackend}
          exec innernet-server ${folders} serve --backend $backend --mtu ${toString settings.mtu} \
            --no-write-hosts ${interface}
        '';
        post = ''wait_for sh -c 'ss -Hltn "sport = :${toString port}" | grep -q .' '';
      };

      member = {
        name = "client";
        pre = ''
          umask 077
          { cat ${dirs.config}/member.conf; echo "private-key = \"${privateKey}\""; } > ${configuration}
        '';
        # It ends when its first fetch fails. The makers' unit then starts it again, as this does.
        run = ''
          ${chooseBackend}
          while :; do
            innernet ${options} up --daemon --interval ${toString settings.interval} \
              --no-write-hosts ${interface} || sleep 10
          done
        '';
        # By this file, innernet knows that a device in user space is up.
        post = ''
          wait_for sh -c 'ip -o -4 address show dev ${interface} | grep -q .'
          [ -e ${dirs.state}/in-kernel ] || echo ${interface} > /run/wireguard/${interface}.name
        '';
      };

      enrol = peer: ''
        INSERT INTO peers (name, ip, public_key, cidr_id, is_redeemed) VALUES
          ('host${toString peer.index}', '${overlay peer}', '${peer.public."public.key"}', 1, 1);
      '';
    in
    {
      files =
        if isHub then
          {
            "peers.sql" = ''
              UPDATE peers SET public_key = '${self.public."public.key"}';
              ${builtins.concatStringsSep "" (map enrol peers)}
            '';
          }
        else
          {
            "member.conf" = ''
              [server]
              public-key = "${hub.public."public.key"}"
              external-endpoint = "${endpoint hub.reach port}"
              internal-endpoint = "${overlay hub}:${toString port}"
              [interface]
              network-name = "${interface}"
              address = "${overlay self}/24"
              listen-port = ${toString port}
            '';
          };

      services = [
        dataPlane
        (if isHub then server else member)
      ];

      direct = ''wg show ${interface} endpoints | grep -qF "$peer_address:"'';
    };
}
