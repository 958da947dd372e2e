{
  question = "Which VPN suits which network?";
  parts = [
    {
      workloads = [
        "ping"
        "tcp"
      ];
    }
    {
      profiles = [ "lossy" ];
      workloads = [ "tcp" ];
    }
    {
      nat = [
        "port-restricted"
        "port-restricted/cgnat"
        "cgnat"
        "symmetric/port-restricted"
        "udp-blocked/port-restricted"
      ];
      workloads = [ "traversal" ];
    }
    {
      nat = "port-restricted";
      workloads = [
        "recovery:event=roam"
        "idle:settle=30,duration=125"
      ];
    }
  ];
  membersOnly = true;
  links = 1;
  repeats = 6;
}
