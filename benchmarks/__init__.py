"""Jet's benchmarks. `benchmarks/run NAME` runs the module of that name.

To add one, list it in `__main__.BENCHMARKS`, and give its module a docstring for --help and:

- `measure(args, jet)`, which yields a key and its figures for each result as soon as it is known;
- `tables(results)`, which returns its tables by name. docs/results.md shows those that it marks;
- if need be, `arguments(parser)` for flags of its own, `problems(results)` to fail on a bad result,
  and requirements/NAME.txt for packages. `tables` runs without those, so import them late.
"""
