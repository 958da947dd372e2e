# "Fact checking Starlink's performance figures", APNIC blog, 28 November 2022: a median round trip
# of 50 ms with quartiles of 40 and 60 ms, and 100 Mbit/s as the least that is advertised.
{
  description = "A low-orbit satellite: about 50 ms there and back, and never steady";
  netem = "delay 25ms 15ms ordered rate 100mbit";
}
