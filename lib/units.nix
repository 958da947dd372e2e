# A VPN's services on one host as systemd units, in starting order. NixOS and the SSH rig both
# install these, so this file needs no nixpkgs. Each of `scripts` is a list of shell texts.
{
  title,
  services,
  names, # of the units, one for each service
  marker, # a file without which they do not start, or null
  address,
  addresses, # of all hosts
  confined, # for a VPN that cannot be told to stay away from its makers' servers
}:
let
  optional = condition: value: if condition then [ value ] else [ ];

  # network-online.target is content with any address, and daemons bind to this one.
  awaitAddress = ''
    tries=0
    until [ -n "$(ip -o address show to ${address})" ]; do
      tries=$((tries + 1))
      if [ "$tries" -ge 600 ]; then
        echo "This host does not have the address ${address}" >&2
        exit 1
      fi
      sleep 0.1
    done
  '';

  noOutsideContact = {
    IPAddressDeny = "any";
    # Not all of localhost: a resolver at 127.0.0.53 would pass on queries, as would nscd.
    IPAddressAllow = [
      "127.0.0.1"
      "::1"
    ]
    ++ addresses;
    InaccessiblePaths = "-/run/nscd";
  };

  unitAt =
    position:
    let
      service = builtins.elemAt services position;
      step = field: optional (service.${field} or null != null) service.${field};
      previous = optional (position > 0) "${builtins.elemAt names (position - 1)}.service";
      hasDaemon = step "run" != [ ];
    in
    {
      name = builtins.elemAt names position;
      unit = {
        Description = "${title} for meshbench (${service.name})";
        Wants = [ "network-online.target" ];
        After = [ "network-online.target" ] ++ previous;
        Requires = previous;
        ConditionPathExists = optional (marker != null) marker;
        # The `reconnect` workload restarts it time and again.
        StartLimitIntervalSec = "0";
      };
      service = {
        Type = if hasDaemon then "exec" else "oneshot";
        RemainAfterExit = if hasDaemon then "false" else "true";
        TimeoutStartSec = "90";
        TimeoutStopSec = "15";
        # A daemon's death is a finding.
        Restart = "no";
      }
      // (if confined then noOutsideContact else { });
      scripts = {
        ExecStartPre = optional (position == 0) awaitAddress ++ step "pre";
        ExecStart = if hasDaemon then step "run" else [ "true" ];
        ExecStartPost = step "post";
        ExecStopPost = step "cleanup";
      };
    };
in
builtins.genList unitAt (builtins.length services)
