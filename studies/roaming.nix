{
  question = "How soon does each VPN recover when the network changes, and what does it cost idle?";
  nat = "port-restricted";
  workloads = [
    "recovery"
    "idle"
  ];
  repeats = 6;
}
