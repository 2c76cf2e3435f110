package sqlshop

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The names that a recipe's SQL may use. Only we put in the last two.
const (
	keysName   = "@keys"
	keyName    = "@key"
	amountName = "@amount"
	// countName is the number of orders that hold a row, and rowsName is the condition that picks the held rows.
	countName = "@count"
	rowsName  = "@rows"
)

// token is a word, name, literal or sign of SQL.
type token struct {
	// text is as written, with a space before it if there was any.
	text string
	// word is in lower case and unquoted, for comparing; empty for a 'string'.
	word string
	// quoted marks what cannot be a keyword or an @name.
	quoted bool
	// depth is the number of parentheses around the token.
	depth int
}

// fragment is a piece of the shop's SQL, without its comments. It is split into
// tokens but not parsed: the server does that when the recipe is bound.
type fragment []token

var tokenPattern = regexp.MustCompile(`(?s)^(?:` +
	`(\s+|--(?:[ \t][^\n]*|\r?\n|$)|#[^\n]*|/\*.*?\*/)` + // 1: space or comment
	`|('(?:[^'\\]|\\.|'')*')` + // 2: string
	"|(`(?:[^`]|``)*`|" + `"(?:[^"\\]|\\.|"")*")` + // 3: quoted identifier, or what ANSI_QUOTES makes one
	`|[0-9]+\.[0-9]*|@{0,2}[0-9A-Za-z_$\x{80}-\x{10FFFF}]+|/\*|.)`)

// lex splits a recipe's SQL, and refuses whatever could reach outside its place
// in a larger statement or be taken by MySQL for a variable.
func lex(sql string, names ...string) (fragment, error) {
	f, err := tokenize(sql)
	if err != nil {
		return nil, err
	}
	for _, t := range f {
		if t.isVariable() && !slices.Contains(names, t.word) {
			return nil, unknownName(strings.TrimSpace(t.text), names)
		}
	}
	if f.at(len(f) - 1).is(";") {
		f = f[:len(f)-1]
	}
	if f.has(";") {
		return nil, errors.New("only one statement is allowed; make a step for each")
	}
	return f, nil
}

func tokenize(sql string) (fragment, error) {
	var f fragment
	var depth int
	var space string
	for sql != "" {
		match := tokenPattern.FindStringSubmatch(sql)
		text := match[0]
		sql = sql[len(text):]
		t := token{text: space + text, word: strings.ToLower(text)}
		switch {
		case strings.HasPrefix(text, "/*!") || strings.HasPrefix(text, "/*M!"):
			return nil, errors.New("write the SQL out, not inside a /*! comment")
		case strings.HasPrefix(text, "/*+"):
			t.word = ""
		case match[1] != "":
			space = " "
			continue
		case match[2] != "":
			t.word = ""
		case match[3] != "":
			t.word = t.word[1 : len(t.word)-1]
			t.quoted = true
		case strings.ContainsAny(text, "\u00a0\u3000“”‘’，（）＝"):
			return nil, fmt.Errorf("%+.40q has a full-width or typographic sign outside quotes; type it in plain ASCII", text)
		case text == "'" || text == `"` || text == "`" || text == "/*":
			return nil, fmt.Errorf("a %s is never closed", text)
		case text == "?":
			return nil, errors.New("? has no value here; use the @names")
		case text == ")" && depth == 0:
			return nil, errors.New("a ) has no (")
		case text == ")":
			depth--
		}
		t.depth = depth
		// After a dot, even a keyword is a name.
		t.quoted = t.quoted || text != "*" && f.at(len(f)-1).is(".")
		f = append(f, t)
		space = ""
		if text == "(" {
			depth++
		}
	}
	if depth > 0 {
		return nil, errors.New("a ( is never closed")
	}
	return f, nil
}

// compose joins our own SQL with fragments that have passed lex, so it cannot fail.
func compose(format string, parts ...any) fragment {
	f, _ := lex(fmt.Sprintf(format, parts...), keysName, keyName, amountName, countName, rowsName)
	return f
}

func unknownName(name string, allowed []string) error {
	if len(allowed) == 0 {
		return fmt.Errorf("unknown name %s; no @name can be used here", name)
	}
	return fmt.Errorf("unknown name %s; here you can use %s", name, strings.Join(allowed, " or "))
}

// is reports whether the token is one of the keywords, names or signs.
func (t token) is(words ...string) bool { return !t.quoted && slices.Contains(words, t.word) }

func (t token) isVariable() bool {
	text := strings.TrimSpace(t.text)
	return strings.HasPrefix(text, "@") && !strings.HasPrefix(text, "@@")
}

func (f fragment) has(words ...string) bool {
	return slices.ContainsFunc(f, func(t token) bool { return t.is(words...) })
}

func (f fragment) count(word string) (times int) {
	for _, t := range f {
		if t.is(word) {
			times++
		}
	}
	return times
}

// at is the token at i, or an empty one past either end.
func (f fragment) at(i int) token {
	if i < 0 || i >= len(f) {
		return token{}
	}
	return f[i]
}

// mentionsAny reports whether any of the identifiers occurs.
func (f fragment) mentionsAny(identifiers nameSet) bool {
	return slices.ContainsFunc(f, func(t token) bool { return identifiers[t.word] })
}

// escapesQuote reports a string that ends elsewhere if a backslash is no escape.
func (f fragment) escapesQuote() bool {
	return slices.ContainsFunc(f, func(t token) bool {
		text := strings.ReplaceAll(strings.TrimSpace(t.text), `\\`, "")
		return strings.HasPrefix(text, `'`) && strings.Contains(text, `\'`) || strings.HasPrefix(text, `"`) && strings.Contains(text, `\"`)
	})
}

// index finds the first of the keywords outside parentheses, or returns len(f).
func (f fragment) index(words ...string) int {
	i := slices.IndexFunc(f, func(t token) bool { return t.depth == 0 && t.is(words...) })
	if i < 0 {
		return len(f)
	}
	return i
}

// split cuts at each separator outside parentheses.
func (f fragment) split(separator string) []fragment {
	var parts []fragment
	for i := f.index(separator); i < len(f); i = f.index(separator) {
		parts = append(parts, f[:i])
		f = f[i+1:]
	}
	return append(parts, f)
}

// render is the SQL with each @name replaced by its value. A list's value comes
// in parentheses, which are dropped if the recipe has written its own.
func (f fragment) render(values map[string]string) string {
	var sql strings.Builder
	for i, t := range f {
		value, named := values[t.word]
		switch {
		case !named || t.quoted:
			sql.WriteString(t.text)
		case t.is(keysName) && f.at(i-1).is("(") && f.at(i+1).is(")"):
			sql.WriteString(value[1 : len(value)-1])
		default:
			sql.WriteString(" " + value + " ")
		}
	}
	return strings.TrimSpace(sql.String())
}

// String is the SQL as it was written, without comments.
func (f fragment) String() string { return f.render(nil) }

// orNull is the expression in parentheses, or NULL if there is none.
func (f fragment) orNull() string { return "(" + cmp.Or(f.String(), "NULL") + ")" }
