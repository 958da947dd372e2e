# The lossy Wi-Fi of the str0m-netem crate (NetemConfig::wifi_lossy): 15 ms with 10 ms of jitter,
# about 5% of loss in bursts, and 50 Mbit/s with a buffer of 100 kB.
{
  description = "Wi-Fi with a weak signal: 5% of loss in bursts, and a short queue";
  netem = "delay 15ms 10ms ordered loss gemodel 2% 38% rate 50mbit limit 66";
}
