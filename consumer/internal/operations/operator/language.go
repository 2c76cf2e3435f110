package operator

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"golang.org/x/text/language"
)

// locale says how explanations are worded.
type locale struct {
	chinese bool
	// action is [Operator.Action].
	action string
	scope  string
}

type localeKey struct{}

// WithLanguage has the calls that get the returned context explain themselves in the language
// that an Accept-Language header prefers. There are English, which is the default, and Simplified Chinese.
func WithLanguage(ctx context.Context, acceptLanguage string) context.Context {
	// A header that cannot be read gives no tags.
	preferred, _, _ := language.ParseAcceptLanguage(acceptLanguage)
	for _, tag := range preferred {
		base, _ := tag.Base()
		switch base.String() {
		case "zh":
			return context.WithValue(ctx, localeKey{}, locale{chinese: true})
		case "en":
			return ctx
		}
	}
	return ctx
}

func localeOf(ctx context.Context) locale {
	found, _ := ctx.Value(localeKey{}).(locale)
	return found
}

func (o *Operator) locale(ctx context.Context) locale {
	l := localeOf(ctx)
	l.action = o.Action
	l.scope = o.Scope()
	return l
}

// phrase is the same words in each language. They may have %s and %[n]s in them.
type phrase struct{ en, zh string }

func (l locale) say(p phrase, values ...string) string {
	replacement, hasReplacement := actionWords[p.en]
	if hasReplacement && l.action != "" {
		p = replacement
	}
	format := p.en
	if l.chinese && p.zh != "" {
		format = p.zh
	}
	format = strings.ReplaceAll(format, "{action}", strings.ReplaceAll(l.action, "%", "%%"))
	format = WithScope(format, l.scope)
	arguments := make([]any, len(values))
	for i, value := range values {
		arguments[i] = value
	}
	return fmt.Sprintf(format, arguments...)
}

// changingCommand finds the advised commands that change something in one scope.
var changingCommand = regexp.MustCompile(`ordertimeout (adopt|payments|resume|retry)`)

// WithScope names the scope in each command that the advice has. Typed without it, the command would act on another.
func WithScope(advice, scope string) string {
	if scope == "" {
		return advice
	}
	return changingCommand.ReplaceAllString(advice, "ordertimeout --scope="+scope+" $1")
}

var chineseUnits = strings.NewReplacer("d", " 天 ", "ms", " 毫秒 ", "h", " 小时 ", "m", " 分 ", "s", " 秒 ")

func (l locale) span(d time.Duration) string {
	if l.chinese {
		return strings.TrimSpace(chineseUnits.Replace(Span(d)))
	}
	return Span(d)
}

// Span is a time at the precision that a person wants: 12ms, 45s, 29m58s, 3h5m, 6d23h.
func Span(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Hour:
		return d.Round(time.Second).String()
	case d < 48*time.Hour:
		return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
	default:
		hours := d.Round(time.Hour) / time.Hour
		return fmt.Sprintf("%dd%dh", hours/24, hours%24)
	}
}
