package sqlshop

import (
	"regexp"
	"slices"
	"strings"
)

// These are the forms of assignment for which one UPDATE with the sum of several
// amounts does what one for each would. § is the column, and Δ is @amount or a whole number.
var (
	additive = valuePattern(`§ [-+] Δ`, `Δ \+ §`)
	// These need amounts that are not negative.
	clamped = valuePattern(
		`greatest \( § - Δ , 0 \)`, `greatest \( 0 , § - Δ \)`, `greatest \( § , Δ \) - Δ`,
		`§ - least \( (§ , Δ|Δ , §) \)`, `if \( § >( =)? Δ , § - Δ , 0 \)`, `least \( § \+ Δ , [\w$]+ \)`,
	)
	// A bound that holds for the sum holds for each amount on the way.
	lowerBound = valuePattern(`§ >( =)? Δ`, `Δ <( =)? §`, `§ - Δ >( =)? [\w$]+`)
	upperBound = valuePattern(`§ \+ Δ <( =)? [\w$]+`)
)

func valuePattern(forms ...string) *regexp.Regexp {
	const column = `(§|(ifnull|coalesce) \( § , 0 \)|cast \( § as signed \))`
	return regexp.MustCompile(`^(` + strings.ReplaceAll(strings.Join(forms, "|"), "§", column) + `)$`)
}

// planSums finds whether orders that share a row can have it updated once, and rewrites the statement for that.
func (s *step) planSums() {
	changing := s.changes.columns
	summable := true
	// bounds has the columns that are assigned so far, each with the form of require that a sum can answer for, if any.
	bounds := map[string]*regexp.Regexp{}
	var set []string
	for _, a := range s.write.set {
		_, twice := bounds[a.column]
		delta := deltaOf(a.value)
		shape := a.value.shape(a.column, delta)
		clamps := clamped.MatchString(shape) && !slices.ContainsFunc(a.value, func(t token) bool { return t.word != a.column && changing[t.word] })
		// A floating-point column rounds after each amount, so a sum would round differently.
		column, _ := s.written[0].Column(a.column)
		sums := column.IsExactNumber() && (clamps || additive.MatchString(shape))
		// A value that is worked out from columns that are already assigned comes out the same after the last order.
		varies := slices.ContainsFunc(a.value, func(t token) bool {
			_, assigned := bounds[t.word]
			return t.is(amountName) || changing[t.word] && !assigned
		})
		summable = summable && !twice && (sums || !varies)
		s.oneSigned = s.oneSigned || clamps || len(s.require) > 0
		bounds[a.column] = nil
		counter := map[string]string{}
		switch {
		case sums && delta != amountName:
			counter[delta] = "(" + delta + " * " + countName + ")"
		case sums && a.value.has("+"):
			bounds[a.column] = upperBound
		case sums:
			bounds[a.column] = lowerBound
		}
		set = append(set, a.whole.render(counter))
	}
	s.statement = s.update(strings.Join(set, ", "))
	for _, condition := range s.require.split("and") {
		moved := slices.DeleteFunc(condition.words(), func(word string) bool { return !changing[word] })
		isBound := len(moved) == 1 && bounds[moved[0]] != nil && bounds[moved[0]].MatchString(condition.shape(moved[0], amountName))
		summable = summable && (isBound || len(moved) == 0 && !condition.has(amountName))
	}
	switch {
	case !summable:
		s.inOrder = "its set or require is not a plain sum"
	case len(s.triggersOn(s.written[0])) > 0:
		s.inOrder = "its table has an UPDATE trigger"
	}
}

func (s *step) update(set string) fragment {
	return compose("UPDATE %s SET %s WHERE @rows", s.table.From(), set)
}

// deltaOf is what a value may move its column by: @amount, or else the number that a counter counts in.
func deltaOf(value fragment) string {
	i := slices.IndexFunc(value, func(t token) bool { return !t.quoted && isNumber(t.word) && t.word != "0" })
	if i < 0 || value.has(amountName) {
		return amountName
	}
	return value[i].word
}

// shape is the fragment in a form for matching: its words with single spaces
// between, without tables and outer parentheses, with column as "§" and delta as "Δ".
func (f fragment) shape(column, delta string) string {
	f = f.unbracketed()
	var words []string
	for i, t := range f {
		switch {
		case t.is(".") || f.at(i+1).is("."):
		case t.word == "":
			words = append(words, "''")
		case t.word == column:
			words = append(words, "§")
		case t.is(delta):
			words = append(words, "Δ")
		default:
			words = append(words, t.word)
		}
	}
	return strings.Join(words, " ")
}
