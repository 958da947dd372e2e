# The units of ../units.nix as NixOS services: a list of { name, value }, in starting order.
{
  lib,
  pkgs,
  name,
  vpn,
  node,
  self,
  hosts,
  path,
  secrets,
  dirs,
  alwaysOn,
}:
let
  script = file: text: pkgs.writeScript file "#!${pkgs.bash}/bin/sh\n${text}";

  dropStaleState = script "meshbench-${name}-state" ''
    set -eu
    # State from other keys, such as a controller's database, would lock the peers out.
    keys=$(sha256sum /dev/null ${lib.escapeShellArgs secrets})
    if [ "$keys" != "$(cat ${dirs.state}/.meshbench-keys 2>/dev/null)" ]; then
      find ${dirs.state} -mindepth 1 -delete
      echo "$keys" > ${dirs.state}/.meshbench-keys
    fi
  '';

  units = import ../units.nix {
    inherit (vpn) title;
    inherit (node) services;
    inherit (self) address;
    names = map (service: "meshbench-${name}-${service.name}") node.services;
    marker = if alwaysOn then null else "/var/lib/meshbench/active/${name}";
    addresses = lib.catAttrs "address" hosts;
    confined = vpn.contacts or [ ] != [ ];
  };

  asService =
    position: unit:
    let
      commands = lib.mapAttrs (key: map (script "${unit.name}-${key}")) unit.scripts;
    in
    lib.nameValuePair unit.name {
      wantedBy = [ "multi-user.target" ];
      restartTriggers = [ (builtins.hashString "sha256" (builtins.toJSON node.files or { })) ];
      enableDefaultPath = false;
      environment = {
        HOME = dirs.state;
        PATH = path;
      };
      unitConfig = unit.unit;
      serviceConfig =
        unit.service
        // commands
        // {
          ExecStartPre = lib.optional (position == 0) dropStaleState ++ commands.ExecStartPre;
          StateDirectory = lib.removePrefix "/var/lib/" dirs.state;
          StateDirectoryMode = "0700";
          # CPU time is always counted: systemd 258 dropped the CPUAccounting switch.
          MemoryAccounting = true;
        };
    };
in
lib.imap0 asService units
