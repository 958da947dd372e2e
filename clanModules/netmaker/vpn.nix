let
  interface = "mb-netmaker";
  # Its default. With another, it still tells its peers of this one after a change of network.
  port = 51821;
  controlPort = 8447;
  # Behind the proxy. The server listens on every address, but no firewall is opened for it.
  apiPort = 33081;
  brokerPort = 33082;
  mirrorPort = 33083;
  # The client asks these for its own address, and uses STUN only if they answer.
  mirrors = [
    "icanhazip.com"
    "ifconfig.me"
    "myexternalip.com"
  ];

  serverEnvironment = ''
    export DATABASE=sqlite NODE_ID=meshbench SERVER_NAME=meshbench API_PORT=${toString apiPort}
    export TELEMETRY=off NETCLIENT_AUTO_UPDATE=disabled DNS_MODE=off MANAGE_DNS=false
    export DISABLE_REMOTE_IP_CHECK=on PUBLIC_IP_SERVICE=http://127.0.0.1:${toString mirrorPort}
  '';
  listensOn = number: ''ss -Hltn "sport = :${toString number}" | grep -q .'';
  awaitPort = number: "wait_for sh -c '${listensOn number}'";

  hubSecrets = [
    "netmaker.db.gz"
    "master.key"
    "broker.key"
    "tls.key"
  ];
in
{
  title = "Netmaker";
  description = "Netclients, with a Netmaker server and Mosquitto on the first host";
  packages = [
    "netclient"
    "netmaker"
    "mosquitto"
    "sqlite"
    "nginx"
    "curl"
    "openssl"
  ];
  install.hint = "Put netmaker and netclient (nixpkgs, or github.com/gravitl) on PATH, with mosquitto, sqlite3, nginx, curl and openssl.";
  binaries = [
    "netclient"
    "netmaker"
    "mosquitto"
    "mosquitto_passwd"
    "sqlite3"
    "nginx"
    "curl"
    "openssl"
  ];
  # Go records its own version and those of the libraries in every program.
  faultyBuild = {
    test = ''
      holds() { LC_ALL=C grep -qaE "$1" "$(command -v netclient)"; }
      holds 'petermattis/goid.v0\.0\.0-202[0-4]' && holds 'Go buildinf:.{19}go1\.(2[5-9]|[3-9][0-9])'
    '';
    advice = "This netclient would exit with a false deadlock, since its copy of petermattis/goid is too old for the Go that built it. Build it with Go 1.24 or with a current goid, and give its folder as in --vpn netmaker:bin=FOLDER.";
  };
  kernel.module = "wireguard";
  # Any command of the client's would write to /etc, so its log is asked.
  version = ''log | sed -n 's/^v[0-9][0-9.]*$/netclient &/p' | tail -n 1'';
  inherit interface;
  family = 4;
  startSeconds = 8;
  ports = {
    tcp = [
      controlPort
      port
    ];
    udp = [ port ];
  };
  traversal = {
    connectSeconds = 45;
    directSeconds = 0;
  };

  settings.mtu = {
    default = 1420;
    description = "MTU of the tunnel";
  };

  # The server runs once, on loopback, to make a database with a network and an enrolment key.
  sharedKeys = {
    secret = [ "enrolment.key" ] ++ hubSecrets;
    public = [ "tls.crt" ];
    script = ''
      scratch=$(mktemp -d)
      trap 'kill ''${server:-} 2>/dev/null || true; rm -rf "$scratch"' EXIT
      cd "$scratch"
      names="IP:$hub_address''${hub_address6:+,IP:$hub_address6}${builtins.concatStringsSep "" (map (name: ",DNS:${name}") mirrors)},DNS:hub"
      openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 \
        -subj /CN=meshbench -addext "subjectAltName=$names" -keyout "$out/tls.key" -out "$out/tls.crt"
      openssl rand -hex 32 > "$out/master.key"
      openssl rand -hex 32 > "$out/broker.key"
      ${serverEnvironment}
      MASTER_KEY=$(cat "$out/master.key") MESSAGEQUEUE_BACKEND=off SERVER_HOST=127.0.0.1 \
        SERVER_API_CONN_STRING=hub netmaker > /dev/null &
      server=$!
      api=http://127.0.0.1:${toString apiPort}/api
      echo "Authorization: Bearer $(cat "$out/master.key")" > header
      call() { curl --noproxy '*' -fsS -H @header "$@"; }
      wait_for call "$api/networks"
      call "$api/networks" -o /dev/null -d '{ "netid": "meshbench", "addressrange": "10.115.0.0/24" }'
      call "$api/v1/enrollment-keys" -d '{ "unlimited": true, "networks": ["meshbench"], "tags": ["hosts"] }' |
        sed -n 's/.*"value":"\([^"]*\)".*/\1/p' | grep . > "$out/enrolment.key"
      kill "$server"
      wait "$server"
      server=
      # The server reads its settings from the environment only while it has none stored.
      sqlite3 data/netmaker.db 'DELETE FROM server_settings'
      gzip < data/netmaker.db > "$out/netmaker.db.gz"
    '';
  };

  hostKeys = {
    secret = [ "enrolment.key" ] ++ hubSecrets;
    script = ''
      cp "$shared/enrolment.key" "$out/"
      for file in ${toString hubSecrets}; do
        if $is_hub; then cp "$shared/$file" "$out/"; else echo unused > "$out/$file"; fi
      done
    '';
  };

  node =
    {
      self,
      hub,
      shared,
      secret,
      settings,
      dirs,
      nat,
      stun,
      endpoint,
    }:
    let
      isHub = self.name == hub.name;
      ownControlPort = if nat then 443 else controlPort;
      control = "hub:${toString ownControlPort}";
      certificate = "${dirs.config}/tls.crt";
      when = condition: text: if condition then text else "";

      servers = [
        {
          name = "broker";
          pre = ''
            umask 077
            echo "netmaker:$(cat ${secret "broker.key"})" > ${dirs.state}/broker.users
            mosquitto_passwd -U ${dirs.state}/broker.users
          '';
          run = "exec mosquitto -c ${dirs.config}/mosquitto.conf";
          post = awaitPort brokerPort;
        }
        {
          name = "proxy";
          run = "exec nginx -e stderr -p ${dirs.state} -c ${dirs.config}/nginx.conf";
          post = awaitPort ownControlPort;
        }
        {
          name = "server";
          pre = ''
            umask 077
            mkdir -p ${dirs.state}/data
            cd ${dirs.state}/data
            [ -e netmaker.db ] || gunzip < ${secret "netmaker.db.gz"} > netmaker.db
          '';
          run = ''
            cd ${dirs.state}
            ${serverEnvironment}
            export STUN=${builtins.toJSON nat} STUN_SERVERS=${builtins.concatStringsSep "," stun}
            export SERVER_HOST=${self.reach} SERVER_API_CONN_STRING=${control}
            export BROKER_ENDPOINT=wss://${control}/mqtt SERVER_BROKER_ENDPOINT=ws://127.0.0.1:${toString brokerPort}
            # It logs each client's enrolment key.
            MASTER_KEY=$(cat ${secret "master.key"}) MQ_USERNAME=netmaker \
              MQ_PASSWORD=$(cat ${secret "broker.key"}) netmaker 2>&1 |
              grep --line-buffered -v 'with token'
          '';
          post = awaitPort apiPort;
        }
      ];

      isPublic = self.reach != null;
      client = {
        name = "client";
        pre = ''
          { ip -4 route show default; ip -6 route show default; } | grep -q . ||
            { echo "netclient takes no peers without a default route. An on-link one is enough."; exit 1; }
        '';
        # Soon after joining it makes its device anew, and now and then loses it. It may then hang
        # on HUP. The first device can be gone in 0.2 s, so the port tells when there should be one.
        run = ''
          start() { unshare --mount sh ${dirs.config}/client.sh & client=$! gone=0; }
          start
          trap 'kill $client; wait $client; exit' TERM
          looks=0
          while [ $looks -lt 20 ] && sleep 0.5 && kill -0 $client 2>/dev/null; do
            ${listensOn port} || continue
            looks=$((looks + 1))
            if [ -e /sys/class/net/${interface} ]; then gone=0; else gone=$((gone + 1)); fi
            if [ $gone = 2 ]; then
              echo "netclient has lost its device, and is started again."
              kill -KILL $client
              wait $client || start
            fi
          done
          wait $client
        '';
        cleanup = "ip link delete ${interface} 2>/dev/null || true";
      };
    in
    {
      files = {
        "tls.crt" = shared."tls.crt";

        # The client has fixed paths in /etc and /run, and changes the resolver, the firewall and
        # IP forwarding. It gets folders of its own, read-only kernel settings, and stand-ins for programs.
        "client.sh" = ''
          set -eu
          netclient=$(readlink -f "$(command -v netclient)")
          mount=$(readlink -f "$(command -v mount)")
          mkdir -p ${dirs.state}/etc/netclient ${dirs.state}/run
          echo "${hub.reach} hub ${toString mirrors}" > ${dirs.state}/etc/hosts
          : > ${dirs.state}/etc/resolv.conf
          cat ${certificate} > ${dirs.state}/etc/tls.crt
          echo root:x:0:0::/:/bin/sh > ${dirs.state}/etc/passwd
          token=$(printf '{"server":"${control}","value":"%s"}' "$(cat ${secret "enrolment.key"})" | base64 -w 0)
          # `join --interface` takes only names that start with "netmaker".
          own=${dirs.state}/etc/netclient/netclient.json
          [ -e $own ] || echo '{ "interface": "${interface}" }' > $own
          rm -rf ${dirs.state}/run/*
          for name in iptables ip6tables ls systemctl; do
            install -m 700 ${dirs.config}/stand-in ${dirs.state}/run/$name
          done
          "$mount" --bind -o ro /proc/sys /proc/sys
          "$mount" --bind ${dirs.state}/run /run
          "$mount" --bind ${dirs.state}/etc /etc
          export PATH=/run TMPDIR=/run SSL_CERT_FILE=/etc/tls.crt
          "$netclient" version
          [ -s /etc/netclient/servers.json ] || "$netclient" join --token "$token" \
            --name ${self.name} --mtu ${toString settings.mtu} --port ${toString port} \
            ${when isPublic "--static-port --static-endpoint --endpoint-ip ${toString self.reach}"}
          exec "$netclient" daemon
        '';

        # It finds its init system by `ls`, and has that restart it when its address changes.
        stand-in = ''
          #!/bin/sh
          case "''${0##*/} $*" in
            "ip"*"tables --version") echo "iptables v1.8.9 (nf_tables)" ;;
            "ls -l /sbin/init") echo systemd ;;
            "systemctl restart netclient.service") kill -HUP "$PPID" ;;
            systemctl*) exit 1 ;;
          esac
        '';

        "mosquitto.conf" = ''
          user root
          listener 0 ${dirs.state}/broker.sock
          listener ${toString brokerPort} 127.0.0.1
          socket_domain ipv4
          protocol websockets
          allow_anonymous false
          password_file ${dirs.state}/broker.users
        '';

        "nginx.conf" = ''
          daemon off;
          master_process off;
          user root root;
          pid ${dirs.state}/nginx.pid;
          events { worker_connections 4096; }
          http {
            access_log off;
            ${toString (map (kind: "${kind}_temp_path ${dirs.state}/nginx;") [ "client_body" "proxy" "fastcgi" "uwsgi" "scgi" ])}
            map $remote_addr $caller { ~^::ffff:(.*) $1; default $remote_addr; }
            server {
              listen ${endpoint hub.listen ownControlPort} ssl${when (hub.listen == "::") " ipv6only=off"};
              listen 127.0.0.1:${toString mirrorPort};
              ssl_certificate ${certificate};
              ssl_certificate_key ${secret "tls.key"};
              location / { return 200 $caller; }
              location /api/ { proxy_pass http://127.0.0.1:${toString apiPort}; }
              location /mqtt {
                proxy_pass http://127.0.0.1:${toString brokerPort};
                proxy_http_version 1.1;
                proxy_set_header Upgrade $http_upgrade;
                proxy_set_header Connection upgrade;
                proxy_read_timeout 1d;
              }
            }
          }
        '';
      };

      services = (if isHub then servers else [ ]) ++ [ client ];
    };
}
