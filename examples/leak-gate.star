# A gate for a build: after a test, only so many objects of each class may be alive.
# Each row names one survivor, for `heapscan paths`.
#
#   heapscan script leak-gate.star SNAPSHOT CLASS=LIMIT... --fail-if over

if not args:
    fail("give at least one CLASS=LIMIT")

for budget in args:
    name, _, limit = budget.partition("=")
    alive = instances(name).where("reachability() == 'strong'")
    emit(
        class_ = name,
        alive = len(alive),
        limit = int(limit or "0"),
        over = len(alive) > int(limit or "0"),
        retained = retained(alive),
        example = address(alive[0]) if alive else None,
    )
