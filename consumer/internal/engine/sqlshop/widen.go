package sqlshop

import (
	"slices"

	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// widen turns a statement with "WHERE column = @key" into one for the whole batch.
// That is plainly the same, because no row that it finds belongs to two orders.
//
// A DELETE stays as it is. For a long list the server might scan the table and meet
// rows that checkouts have locked, and a DELETE takes no hint that forbids that.
func (s *step) widen() {
	sql := s.statement
	if sql.count(keyName) != 1 || sql.has("order", "limit", "fetch") {
		return
	}
	key := slices.IndexFunc(sql, func(t token) bool { return t.is(keyName) })
	switch {
	case s.write.Insert && ownerIn(s.write.Values) != "" && sql.count("select") == 1:
		// Later, mixesOrders finds out whether the SELECT folds the rows of several orders into one.
		s.statement = compose("%s IN @keys %s", sql[:key-1], sql[key+1:])
	case sql[0].is("update") && !sql.has("select", "index", "key"):
		index := s.ownerIndex()
		if index == "" {
			return
		}
		set := sql.index("set")
		s.statement = compose("%s FORCE INDEX (%s) %s IN @keys %s", sql[:set], sqltext.Name(index), sql[set:key-1], sql[key+1:])
	}
	s.write = s.statement.dissect()
}

// ownerIndex names the index by which an UPDATE finds an order's rows. It is empty if there is none, or if the rows change their order.
func (s *step) ownerIndex() string {
	owner := s.write.owner()
	if owner == "" || s.write.assigned(owner) != nil {
		return ""
	}
	column, _ := s.written[0].Column(owner)
	index := s.written[0].IndexFrom(column)
	if index == nil {
		return ""
	}
	return index.Name
}
