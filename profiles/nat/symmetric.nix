{
  description = "Offices and cloud gateways: a new random port for each destination";
  mapping = "symmetric";
  filtering = "port";
}
