{
  description = "Both members behind one home router, which does not hairpin";
  mapping = "cone";
  filtering = "port";
  shared = true;
}
