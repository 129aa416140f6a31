# Tomcat's sessions by user, with the memory that each user's sessions hold.
# The user is the session's principal, or else one of its attributes.
#
#   heapscan script sessions-by-user.star SNAPSHOT [ATTRIBUTE]

attribute = args[0] if args else "user"
user = "getattr(principal, 'name', None) or attributes.get(%r)" % attribute
by_user = instances("org.apache.catalina.session.StandardSession").group_by(user)

rows = [
    {"user": name, "sessions": len(sessions), "retained": retained(sessions)}
    for name, sessions in by_user.items()
]
for row in sorted(rows, key = lambda row: -row["retained"]):
    emit(row)
