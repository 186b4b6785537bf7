/^slag/d
s/^([a-z]+) ([0-9]+)/\2 \U\1/
:again
s/([0-9])([0-9]{3})\b/\1,\2/
t again
/kiln/{h;y/abc/xyz/;G}
