package main

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/ordertimeout/ordertimeout/scripts/bench/usual"
)

const closeURLRecipe = `[order]
table     = "orders"
key       = "id"
unpaid    = "status = 0"
paid      = "status = 1"
close_url = %q
`

// cancelOrder is the shop's own cancel code. ordertimeout and the usual design both call it for each order.
func (s *shop) cancelOrder(w http.ResponseWriter, r *http.Request) {
	var order struct{ Key string }
	err := json.NewDecoder(r.Body).Decode(&order)
	if err == nil {
		_, err = usual.Close(r.Context(), s.db, order.Key, "")
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	fmt.Fprint(w, `{"result":"closed"}`)
}
