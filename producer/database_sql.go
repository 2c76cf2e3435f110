package producer

import (
	"database/sql"
	"errors"

	"gorm.io/gorm"
)

// NewSQL is [New] for a shop that uses database/sql. Pass its transactions through [SQLTx].
func NewSQL(db *sql.DB, config Config) (*Producer, error) {
	if db == nil {
		return nil, errors.New("ordertimeout: db is nil")
	}
	return newProducer(db, config)
}

// SQLTx wraps a database/sql transaction as the tx of a Producer's calls. The
// result serves for nothing else.
func SQLTx(tx *sql.Tx) *gorm.DB {
	if tx == nil {
		return nil
	}
	return &gorm.DB{Statement: &gorm.Statement{ConnPool: tx}}
}
