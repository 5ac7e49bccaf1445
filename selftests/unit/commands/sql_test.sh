#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The views have the JSON's names and values, and SQL can do nothing but read them.

# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

file=$TMP/sql.ktext
# More rows than a scan takes at a time.
export_tool "$file" 0 5000 || die 'making a recording'
before=$(cksum <"$file")

sql()
{
	ktextctl query -i "$file" "$@" 2>"$ERR"
}

value()
{
	sql --sql "$1" | tail -n +2 | paste -sd ' '
}

# same_rows VIEW TYPE JSON-FILE
same_rows()
{
	sql -j --sql "SELECT * FROM $1" >"$TMP/rows"
	python3 - "$TMP/rows" "$2" "$3" <<-'EOF'
		import json, sys

		def load(path, kind):
		    rows = [row for row in map(json.loads, open(path)) if row.pop("type") == kind]
		    for row in rows:
		        row.pop("old_insn", None), row.pop("new_insn", None)
		    return sorted(json.dumps(row, sort_keys=True) for row in rows)

		rows, objects = load(sys.argv[1], "row"), load(sys.argv[3], sys.argv[2])
		print(*sorted(set(rows) ^ set(objects))[:4], sep="\n")
		sys.exit(not rows or rows != objects)
	EOF
}

sql -j --changes >"$TMP/query"
ktextctl regions -i "$file" -j >"$TMP/regions" 2>"$ERR"
check 'ops' same_rows ops op "$TMP/query"
check 'changes' same_rows changes change "$TMP/query"
check 'gaps' same_rows gaps gap "$TMP/query"
check 'regions' same_rows regions region "$TMP/regions"
check_not 'the comparison can fail' same_rows 'ops LIMIT 9' op "$TMP/query"
check_grep 'a gap is warned of' 'rows may be missing' "$ERR"

# A unary plus hides a column from the index.
middle=$(value 'SELECT time_ns FROM changes LIMIT 1 OFFSET 100')
for where in '@op = 3' '@op > 4 AND @op < 4500' '@op IN (2, 9)' '@op < 2.5' \
	'@op > -1' "@time_ns >= $middle" "@op < 200 OR @time_ns <= $middle"; do
	check_eq "the index keeps the answer to $where" \
		"$(value "SELECT count(*) FROM changes WHERE $(echo "$where" | tr @ +)")" \
		"$(value "SELECT count(*) FROM changes WHERE $(echo "$where" | tr -d @)")"
done
check_eq 'a number may be given as text' 3 "$(value "SELECT id FROM ops WHERE id = '3'")"
check_eq 'a join finds every change' "$(value 'SELECT count(*) FROM changes')" \
	"$(value 'SELECT count(*) FROM ops JOIN changes ON op = id')"
check_eq 'a view joins itself' '3   4' \
	"$(value 'SELECT a.id, b.id FROM ops a JOIN ops b ON b.id = a.id + 1 WHERE a.id = 3')"
check_eq 'arrays unfold' 3 "$(value 'SELECT DISTINCT value FROM ops, json_each(isolated_cpus)')"
check_eq 'addresses sort above 0' 1 "$(value "SELECT min(addr) > '0x8' FROM changes")"

sql --sql 'SELECT subject, comm FROM ops' >"$OUT"
check_not 'a name cannot act on a terminal' grep -q "$(printf '\033')" "$OUT"
check_eq 'other text under a JSON column is a string' '{"type":"row","asker":"{"}' \
	"$(sql -j --sql "SELECT asker FROM ops WHERE 0 UNION SELECT '{'")"
check_status 'a key twice is refused' 2 sql -j --sql 'SELECT 1 AS type'

for statement in 'DELETE FROM ops' 'DROP TABLE ops' "ATTACH '$TMP/made' AS other" \
	"VACUUM INTO '$TMP/made'" 'PRAGMA database_list' 'SELECT * FROM blocks' \
	"SELECT load_extension('x')" 'SELECT 1; SELECT 2' '' 'SELEKT'; do
	check_status "refused: $statement" 2 sql --sql "$statement"
done
check_not 'no file was made' test -e "$TMP/made"
check_eq 'the recording is as it was' "$before" "$(cksum <"$file")"

middle=$(value 'SELECT addr FROM changes ORDER BY 1 LIMIT 1 OFFSET (SELECT count(*) - 2 FROM changes)')
above=$(value "SELECT count(*) FROM changes WHERE addr || '' >= '$middle'")
check 'the address divides the changes' test "$above" -lt "$(value 'SELECT count(*) FROM changes')"
for form in "$middle" "'$middle'" "upper('$middle')" "'${middle#0x}'"; do
	check_eq "an address compares with $form" "$above" \
		"$(value "SELECT count(*) FROM changes WHERE addr >= $form")"
done

check "an address is used as Python's integers are" python3 commands/sql_addresses.py "$file"

for use in 'sum(addr)' 'avg(DISTINCT addr)' 'total(addr) OVER ()' 'abs(addr)' 'hex(addr)' \
	'CAST(addr AS INTEGER)' 'CAST((SELECT min(addr)) AS REAL)' "printf('%s %x', 1, addr)" \
	'addr * 1.0' "addr + '1'" 'addr + addr' 'addr << 8' '-addr' 'addr / 0' 'NOT addr' \
	'addr AND 1' '(addr) IS TRUE' 'iif(addr, 1, 0)' 'CASE WHEN (addr & ~1) THEN 1 END' \
	'count(*) FILTER (WHERE addr)' 'count(*) OVER (ORDER BY addr RANGE 16 PRECEDING)'; do
	check_status "refused: $use" 2 sql --sql "SELECT $use FROM changes"
	check_grep '... for its address' 'take an address|on an address' "$ERR"
done
check_status 'a column that is named by its arithmetic needs an alias' 2 \
	sql --sql 'SELECT "addr+1" FROM (SELECT addr+1 FROM changes)'

# Reading an address makes ktextctl rewrite the statement, which must change nothing else.
while read -r terms; do
	check_eq "a statement with addresses has the same $terms" \
		"$(sql -j --sql "SELECT $terms FROM regions r WHERE id NOTNULL" || echo failed)" \
		"$(sql -j --sql "SELECT $terms FROM regions r WHERE addr NOTNULL")"
done <<'EOF'
1 + 2 * -size % 7 - 3, 1 << 2 + id & 255 | ~size >> 1, - - id, 1 - -1, -9223372036854775808
size / 3.0, 1e+2-id, .5*id, size / 0, '12abc' + id, NULL + 1, id || 1 + 1, 1 << -id, x'31' + 1
9223372036854775807 * 9, 0xe+1, -0xffffffffffffffff, ~1.5, r.size*r."id", [size]-`id`, container
count(*) * 2, sum(size) FILTER (WHERE id > 1) + 1, printf('%5d%%%s', max(id) + 1, 'it''s -- x')
id + /* one */ 1 AS end, CASE id + 1 WHEN 2 THEN -id ELSE id * 2 END + 1, CAST(id + .5 AS INT)
id NOT BETWEEN (1) + 1 AND 2 * 2 AND id, name NOT LIKE ('a') || '%', id IS NOT DISTINCT FROM -id
1 + sum(id) OVER (ORDER BY -id ROWS 1 + 1 PRECEDING) - row_number() OVER (), (id, 1) = (1, 2 - 1)
(WITH t(first, last) AS (VALUES (1, id + 2)) SELECT (last) - first FROM t LIMIT -1 OFFSET (0) * 1)
json_object('a', json_array(id + 1)) ->> '$.a[0]' + 1, name COLLATE nocase || id, NOT EXISTS (SELECT 1)
EOF

# A plus sign keeps SQLite from passing the constraint on, and so from using any index.
for join in 'regions a LEFT JOIN ops b ON a.born_op = @b.id' \
	'ops a LEFT JOIN regions b ON a.id = @b.died_op' \
	'regions a LEFT JOIN regions b ON a.addr = @b.addr' \
	'regions a LEFT JOIN ops b ON a.name = @b.subject' \
	'regions a LEFT JOIN ops b ON a.born_op = @b.request'; do
	check_eq "an index changes no answer: $join" \
		"$(value "SELECT count(*), count(b.id), sum(b.id) FROM $(echo "$join" | tr @ +)")" \
		"$(value "SELECT count(*), count(b.id), sum(b.id) FROM $(echo "$join" | tr -d @)")"
done
finish
