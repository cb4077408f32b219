import importlib.util

# The dev extra leaves out PyTorch, which takes several gigabytes.
collect_ignore = [] if importlib.util.find_spec("torch") else ["src/riskbound/adapters/torch"]
