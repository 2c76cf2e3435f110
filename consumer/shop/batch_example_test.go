package shop_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/recipe"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

type booking struct{ ID, Seat string }

func bookingsIn(batch *shop.Batch) (bookings []booking, err error) {
	err = batch.Tx.Table("bookings").Where("id IN ?", batch.Keys()).Find(&bookings).Error
	return bookings, err
}

// cinema frees the seat of each booking that closes. The recipe that it embeds locks and closes the bookings.
type cinema struct {
	*recipe.Shop
	seats *shop.Table
}

func (c cinema) Close(ctx context.Context, batch *shop.Batch) error {
	bookings, err := bookingsIn(batch)
	if err != nil {
		return err
	}
	for _, b := range bookings {
		if b.Seat == "" {
			batch.Leave(b.ID, errors.New("the booking has no seat"))
			continue
		}
		batch.Need(b.ID, c.seats, b.Seat)
	}
	if err := batch.ClaimNeeds(ctx); err != nil {
		return err
	}
	return c.freeSeats(ctx, batch, bookings)
}

func (c cinema) freeSeats(ctx context.Context, batch *shop.Batch, bookings []booking) error {
	for _, b := range bookings {
		if !batch.Has(b.ID) {
			continue
		}
		if err := batch.Tx.Exec("UPDATE seats SET taken = FALSE WHERE name = ?", b.Seat).Error; err != nil {
			return err
		}
	}
	return c.Shop.Close(ctx, batch)
}

// Close notes the rows that each order needs, claims them, and only then writes.
// Booking 2 has no seat and the seat of booking 3 does not exist, so both leave the batch untouched.
func ExampleBatch() {
	closeBookings(func(c cinema) shop.Shop { return c })
	// Output:
	// closed bookings: [1]
	// free seats: [A1]
}

// lenientCinema also closes a booking whose seat does not exist.
type lenientCinema struct{ cinema }

func (c lenientCinema) Close(ctx context.Context, batch *shop.Batch) error {
	bookings, err := bookingsIn(batch)
	if err != nil {
		return err
	}
	var needs []shop.Need
	for _, b := range bookings {
		row, err := c.seats.Row(b.Seat)
		if err != nil {
			return err
		}
		needs = append(needs, shop.Need{Key: b.ID, Row: row})
	}
	// The first result is the needs whose row is missing, which this shop does not mind.
	if _, err := batch.Claim(ctx, c.seats, needs); err != nil {
		return err
	}
	return c.freeSeats(ctx, batch, bookings)
}

// Unlike ClaimNeeds, Claim keeps an order in the batch when its row does not exist.
func ExampleBatch_Claim() {
	closeBookings(func(c cinema) shop.Shop { return lenientCinema{c} })
	// Output:
	// closed bookings: [1 2 3]
	// free seats: [A1]
}

// OpenTable finds a wrong name at start-up, and not in the first close.
func ExampleOpenTable() {
	ctx := context.Background()
	db, drop := openCinema(ctx)
	defer drop()

	_, err := shop.OpenTable(ctx, db, "seats", "name")
	fmt.Println(err)
	_, err = shop.OpenTable(ctx, db, "seats", "number")
	fmt.Println(err)
	// Output:
	// <nil>
	// the table `seats` has no column `number`
}

// Row refuses values that cannot name a row, such as text that MySQL would cast to another row's number.
func ExampleTable_Row() {
	ctx := context.Background()
	db, drop := openCinema(ctx)
	defer drop()
	bookings, err := shop.OpenTable(ctx, db, "bookings", "id")
	check(err)

	for _, id := range []string{"1", "1st"} {
		_, err := bookings.Row(id)
		fmt.Println(id, err == nil)
	}
	// Output:
	// 1 true
	// 1st false
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// openCinema returns a database with three bookings that are overdue.
func openCinema(ctx context.Context) (db *gorm.DB, drop func()) {
	db, _, dropDatabase, err := testservers.NewDatabase(ctx, testservers.UniqueName())
	check(err)
	check(consumer.Migrate(ctx, db))
	for _, statement := range []string{
		"CREATE TABLE seats (name VARCHAR(8) PRIMARY KEY, taken BOOLEAN)",
		"CREATE TABLE bookings (id BIGINT PRIMARY KEY, seat VARCHAR(8), status INT)",
		"INSERT INTO seats VALUES ('A1', TRUE), ('A2', TRUE)",
		"INSERT INTO bookings VALUES (1, 'A1', 0), (2, '', 0), (3, 'Z9', 0)",
		"INSERT INTO ordertimeout_timers (order_key, deadline) SELECT id, UTC_TIMESTAMP() - INTERVAL 1 SECOND FROM bookings",
	} {
		check(db.Exec(statement).Error)
	}
	return db, func() { check(dropDatabase()) }
}

// closeBookings has a consumer try each booking once, and prints the result.
func closeBookings(shopOf func(cinema) shop.Shop) {
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	db, drop := openCinema(ctx)
	defer drop()
	guard := recipe.Recipe{Order: recipe.Order{Table: "bookings", Key: "id", Unpaid: "status = 0", Paid: "status = 1", Close: "status = 2"}}
	bookings, err := guard.Bind(ctx, db)
	check(err)
	seats, err := shop.OpenTable(ctx, db, "seats", "name")
	check(err)
	c, err := consumer.New(db, consumer.Config{
		Shop:   shopOf(cinema{Shop: bookings, seats: seats}),
		Logger: slog.New(slog.DiscardHandler),
	})
	check(err)
	_, err = c.CloseDue(ctx, "1", "2", "3")
	check(err)

	var closed, free []string
	check(db.Raw("SELECT id FROM bookings WHERE status = 2 ORDER BY id").Scan(&closed).Error)
	check(db.Raw("SELECT name FROM seats WHERE NOT taken").Scan(&free).Error)
	fmt.Println("closed bookings:", closed)
	fmt.Println("free seats:", free)
}
