package main

import (
	"context"
	"fmt"

	driver "github.com/go-sql-driver/mysql"
	"gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

func (s *shop) connect(database string) error {
	config, err := driver.ParseDSN(s.MysqlDSN)
	if err != nil {
		return err
	}
	config.DBName = database
	s.db, err = gorm.Open(mysql.Open(config.FormatDSN()), &gorm.Config{Logger: logger.Discard})
	return err
}

func (s *shop) onServer(ctx context.Context, verb string) error {
	if err := s.connect(""); err != nil {
		return err
	}
	return s.db.WithContext(ctx).Exec(verb + " DATABASE " + sqltext.Name(s.Database)).Error
}

func (s *shop) setUp(ctx context.Context) error {
	if err := s.onServer(ctx, "CREATE"); err != nil {
		return err
	}
	if err := s.connect(s.Database); err != nil {
		return err
	}
	fmt.Print(sampleshop.Recipe)
	return sampleshop.Create(ctx, s.db, sampleshop.IntegerKeys, len(products))
}

func (s *shop) drop(ctx context.Context) error { return s.onServer(ctx, "DROP") }
