{
  question = "Behind which pairs of NAT does each VPN connect, directly, and how soon?";
  nat = "all";
  workloads = [ "traversal" ];
  repeats = 6;
}
