"""One table as CSV, Markdown, LaTeX, HTML, terminal text or a figure."""
