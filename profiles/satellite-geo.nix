# The medium link of picoquic's satellite tests (picoquictest/satellite_test.c).
{
  description = "A geostationary satellite: 600 ms there and back, and a slow way up";
  netem = "delay 300ms rate 50mbit";
  reverse = "delay 300ms rate 10mbit";
}
