"""`meshbench thesis`: the Results chapter's tables and figures, and their audit."""
