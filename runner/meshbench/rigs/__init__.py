"""Where a network is made: the lab, or real hosts. Nothing else asks which it is."""
