package sqltext_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/shared/sqltext"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func literals(format string, first, step, count int) []string {
	values := make([]string, count)
	for i := range values {
		values[i] = fmt.Sprintf(format, first+i*step)
	}
	return values
}

func TestOnlyNeighboursThatSortAsWrittenHaveASpan(t *testing.T) {
	for _, c := range []struct {
		format      string
		first, step int
		want        string
	}{
		{"%d", 1000, 1, "1000 AND 1039"},
		{"%d", 1117, -3, "1000 AND 1117"},
		{"'SO-%06d-W'", 990, 1, "'SO-000990-W' AND 'SO-001029-W'"},
		{"%d", 1000, 5, ""},
		{"%d", 990, 1, ""},
		{"%d", 1000, 0, ""},
		{"-%d", 1000, 1, ""},
		{"'%x'", 0x1000, 1, ""},
		{"_utf8mb4 X'%d'", 4140, 1, ""},
		{"(1,%d)", 1000, 1, ""},
	} {
		values := literals(c.format, c.first, c.step, 40)
		span := sqltext.SpanOf(values)
		if (span == nil) != (c.want == "") || span != nil && !strings.HasPrefix(span.Range("k"), "k BETWEEN "+c.want+" ") {
			t.Errorf("from %s in steps of %d: got %+v, want the range %q", values[0], c.step, span, c.want)
		}
	}
}

func TestRangesAndRunsPickWhatTheListDoes(t *testing.T) {
	t.Parallel()
	db, _ := testservers.MySQL(t)
	random := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct {
		column, format string
		// strays make the rows that lie between those of the format.
		strays []string
	}{
		{"BIGINT", "%d", nil},
		{"BIGINT", "%d0", []string{"%d1"}},
		{"BIGINT", "900719925474%d", nil},
		{"DECIMAL(12,2)", "%d", []string{"%d.50"}},
		{"DECIMAL(12,2)", "%d.50", []string{"%d"}},
		{"VARCHAR(30)", "%d", []string{"'%d.5'"}},
		{"VARCHAR(30)", "'SO-%d-w'", []string{"'SO-%d-x'", "'so-%d'"}},
		{"VARBINARY(30)", "'%d'", []string{"'%d0'", "'%d '"}},
	} {
		all := literals(c.format, 1800, 1, 400)
		rows := slices.Clone(all)
		for _, stray := range c.strays {
			rows = append(rows, literals(stray, 1800, 1, 400)...)
		}
		must(t, db.Exec("CREATE TABLE t (k "+c.column+" PRIMARY KEY)").Error)
		must(t, db.Exec("INSERT INTO t VALUES ("+strings.Join(rows, "),(")+")").Error)
		for _, gapsIn100 := range []int{0, 1, 3, 30, 65} {
			asked := slices.DeleteFunc(slices.Clone(all[random.IntN(50):350+random.IntN(50)]), func(string) bool { return random.IntN(100) < gapsIn100 })
			asked = append(asked, asked[0])
			random.Shuffle(len(asked), func(i, j int) { asked[i], asked[j] = asked[j], asked[i] })
			picked := func(where string) (keys []string) {
				must(t, db.Raw("SELECT k FROM t WHERE "+where+" ORDER BY k").Scan(&keys).Error)
				return keys
			}
			span, want := sqltext.SpanOf(asked), picked("k IN "+sqltext.Row(asked...))
			for _, where := range []string{span.Range("k"), span.Runs("k")} {
				if got := picked(where); len(want) != len(asked)-1 || !slices.Equal(got, want) {
					t.Errorf("%s: %.200s picks %d rows; the list has %d and picks %d", c.column, where, len(got), len(asked)-1, len(want))
				}
			}
		}
		must(t, db.Exec("DROP TABLE t").Error)
	}
}

func TestRunsMeetNoLockOnARowBetweenThem(t *testing.T) {
	t.Parallel()
	db, _ := testservers.MySQL(t)
	must(t, db.Exec("CREATE TABLE t (k VARBINARY(30) PRIMARY KEY, v INT DEFAULT 0)").Error)
	all := literals("'%d'", 1000, 1, 200)
	must(t, db.Exec("INSERT INTO t (k) VALUES ("+strings.Join(all, "),(")+")").Error)
	readCommitted := &sql.TxOptions{Isolation: sql.LevelReadCommitted}
	other := db.Begin(readCommitted)
	defer other.Rollback()
	for _, key := range []string{all[0], all[100], all[199]} {
		must(t, other.Exec("DELETE FROM t WHERE k = "+key).Error)
	}
	where := sqltext.SpanOf(slices.Concat(all[1:100], all[101:199])).Runs("k")
	var locked []string
	must(t, db.Transaction(func(tx *gorm.DB) error {
		return tx.Raw("SELECT v FROM t FORCE INDEX (PRIMARY) WHERE " + where + " FOR UPDATE NOWAIT").Scan(&locked).Error
	}, readCommitted))
	if len(locked) != 197 || strings.Count(where, "BETWEEN") != 2 {
		t.Errorf("%d rows were locked by %.200s", len(locked), where)
	}
}
