"""The search for bad instances, which `worst_case` and `falsify` share.

A `Family` turns numbers into instances, and a `Plan` says how to choose those numbers in each
round. An `Arena` plays a plan, a `Goal` scores the run, and `Search` climbs from plan to plan.
A `Replanner` then improves the best run by dynamic programming on a `Sketch` of the learner.
"""
