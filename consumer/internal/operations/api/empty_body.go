package api

import (
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

// emptyBodies are what clients send when they have nothing to say. PHP writes an empty map as [].
var emptyBodies = []string{"", "{}", "[]", "null"}

// refuseUnreadBody stops a call that takes no body but was given one.
// If it were ignored, a cancel with {"scope":"gifts"} would close the default scope's order.
func refuseUnreadBody(ctx huma.Context, next func(huma.Context)) {
	if ctx.Operation().RequestBody != nil {
		next(ctx)
		return
	}
	request, w := humago.Unwrap(ctx)
	body, err := io.ReadAll(http.MaxBytesReader(w, request.Body, maxBodyBytes))
	withoutSpaces := strings.Join(strings.Fields(string(body)), "")
	if err != nil || !slices.Contains(emptyBodies, withoutSpaces) {
		newProblem(http.StatusUnprocessableEntity, codeInvalid, "this call takes no body; a scope goes in the query, as ?scope=NAME").write(w)
		return
	}
	next(ctx)
}
