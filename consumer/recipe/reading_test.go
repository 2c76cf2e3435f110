package recipe_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/sqlshop"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/consumer/recipe"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

func TestARecipeWorksAsPeopleSaveIt(t *testing.T) {
	r := newRig(t, smallShop+"INSERT INTO items VALUES (1, 1, 4)")
	commented := orderPart + stockStep("SELECT order_id, sku_id, quantity -- the lines\nFROM items --\nWHERE order_id IN ( @keys ) ;", addStock)
	for name, text := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(commented, "\n", "\r\n"),
		"spaces":       strings.NewReplacer("'orders'", "' orders '", "'id'", "' `id` '", "\n", " \t\n\t").Replace(commented),
		"letter case":  strings.NewReplacer("[order]", "[Order]", "table", "TABLE", "'id'", "'ID'", "@amount", "@Amount", "SELECT", "select").Replace(commented),
	} {
		loaded, err := recipe.Load(shoptest.WriteFile(t, text))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		bound, err := loaded.Bind(t.Context(), r.DB)
		r.Must(err)
		tx := r.begin()
		tx.close(bound, "1")
		tx.want(stock, "0, 4, 0")
		tx.DB.Rollback()
	}
}

func TestASyntaxErrorShowsAnInvisibleCharacter(t *testing.T) {
	_, err := recipe.Parse([]byte(inOrder("key = ", "key =\u00a0")))
	wantError(t, err, "line 3", `"key =\u00a0'id'"`)
}

func TestLineEndsDoNotChangeTheSQL(t *testing.T) {
	parsed, err := recipe.Parse([]byte(orderPart + "hold = '''note = \"a\r\nb\"'''"))
	if err != nil || parsed.Order.Hold != "note = \"a\nb\"" {
		t.Errorf("got %+v, %v", parsed, err)
	}
}

func TestLoadNamesTheFile(t *testing.T) {
	path := shoptest.WriteFile(t, "\xff\xfe[\x00o\x00")
	_, err := recipe.Load(path)
	wantError(t, err, path, "saved as UTF-8")
	_, err = recipe.Load(path + ".toml")
	wantError(t, err, path+".toml", "no such file")
}

// largeRecipes returns recipes of about this many bytes, each long in another way.
func largeRecipes(size int) map[string]string {
	fill := func(size int, format string) string {
		var text strings.Builder
		for i := 0; text.Len() < size; i++ {
			text.WriteString(strings.ReplaceAll(format, "#", fmt.Sprint(i)))
		}
		return text.String()
	}
	var manySteps string
	for i := range sqlshop.MaxSteps {
		manySteps += stockStep(lines+" AND EXISTS (SELECT stock FROM skus WHERE id = 1)", fill(size/sqlshop.MaxSteps, "c# = c# + @amount, ")+addStock)
		manySteps = strings.Replace(manySteps, "'stock'", fmt.Sprintf("'%d'", i), 1)
	}
	return map[string]string{
		"assignments": orderPart + stockStep(lines, fill(size, "c# = c# + 1, ")+addStock),
		"conditions":  orderPart + stockStep(lines, fill(size/2, "c# = c# - @amount, ")+addStock) + "require = '" + fill(size/2, "c# >= @amount AND ") + "1'",
		"steps":       orderPart + manySteps,
		"nesting":     orderPart + stockStep(lines+" AND "+strings.Repeat("(SELECT ", size/9)+"1"+strings.Repeat(")", size/9), addStock),
		"unions":      orderPart + stockStep(fill(size, lines+" GROUP BY 1 UNION ")+lines, addStock),
		"tables":      orderPart + rawStep("raw", "UPDATE "+fill(size/2, "t#, ")+"t SET "+fill(size/2, "c#=1, ")+"c = @key"),
		"key columns": orderPart + rowStep("stock", lines+" AND (SELECT stock FROM skus)", "skus", fill(size, "k#,")+"id", addStock),
		"TOML arrays": orderPart + "event = " + strings.Repeat("[", size/2) + strings.Repeat("]", size/2),
		"TOML keys":   orderPart + fill(size, "k# = 1\n"),
		"TOML tables": orderPart + fill(size, "[t#]\n"),
		"TOML steps":  orderPart + fill(size, "[[release]]\nx=1\n"),
	}
}

const nearTheLimit = sqlshop.MaxBytes - 16<<10

func TestMemoryGrowsNoFasterThanTheRecipe(t *testing.T) {
	allocated := func(text string) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _ = recipe.Parse([]byte(text))
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	large := largeRecipes(nearTheLimit)
	for name, text := range largeRecipes(nearTheLimit / 8) {
		small := allocated(text)
		if large := allocated(large[name]); large > 20*small {
			t.Errorf("%s: 8 times the text took %d bytes after %d", name, large, small)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for _, size := range []int{nearTheLimit / 8, nearTheLimit} {
		for name, text := range largeRecipes(size) {
			b.Run(fmt.Sprintf("%s/%dKiB", name, size>>10), func(b *testing.B) {
				for b.Loop() {
					_, _ = recipe.Parse([]byte(text))
				}
			})
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sampleshop.Recipe)
	for _, c := range refusedByParse {
		f.Add(c[0][:min(len(c[0]), 2000)])
	}
	shipped, _ := filepath.Glob(filepath.Join(shippedRecipes, "*.toml"))
	for _, path := range shipped {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	for _, habit := range habits {
		last := habit.steps[len(habit.steps)-1]
		f.Add(last.Select + last.SQL)
		f.Add(last.Set)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// Most changes break the TOML, so the text is also tried as each kind of SQL.
		for _, text := range []string{text, stockRecipe + rawStep("raw", text), orderPart + stockStep(text, addStock), orderPart + stockStep(lines, text) + "require = '''" + text + " '''"} {
			parsed, err := recipe.Parse([]byte(text))
			if (parsed == nil) == (err == nil) {
				t.Fatalf("got %v and the error %v", parsed, err)
			}
			if again, _ := recipe.Parse([]byte(text + "\n")); parsed != nil && len(text) < sqlshop.MaxBytes && !reflect.DeepEqual(parsed, again) {
				t.Fatalf("a last newline makes %v of %v", again, parsed)
			}
		}
	})
}
