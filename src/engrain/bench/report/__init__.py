"""The figures of a bench folder, and its pages."""
