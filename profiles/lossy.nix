{
  description = "A short path that loses 1% of packets, and keeps their order";
  netem = "delay 5ms loss 1%";
}
