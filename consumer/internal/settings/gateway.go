package settings

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/ordertimeout/ordertimeout/consumer/gateway"
	"github.com/ordertimeout/ordertimeout/consumer/gateway/alipay"
	"github.com/ordertimeout/ordertimeout/consumer/gateway/stripe"
	"github.com/ordertimeout/ordertimeout/consumer/gateway/wechatpay"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
)

// Providers is the settings of the built-in adapters. docs/gateways.md is the reference.
type Providers struct {
	// GatewayRate is for the shop's own hook.
	GatewayRate Count `split_words:"true"`

	StripeKey     Text  `split_words:"true"`
	StripeKeyFile Text  `split_words:"true"`
	StripeURL     Text  `split_words:"true"`
	StripeRate    Count `split_words:"true"`

	AlipayAppID          Text  `split_words:"true"`
	AlipayPrivateKey     Text  `split_words:"true"`
	AlipayPrivateKeyFile Text  `split_words:"true"`
	AlipayPublicKey      Text  `split_words:"true"`
	AlipayPublicKeyFile  Text  `split_words:"true"`
	AlipayAppCert        Text  `split_words:"true"`
	AlipayAppCertFile    Text  `split_words:"true"`
	AlipayRootCert       Text  `split_words:"true"`
	AlipayRootCertFile   Text  `split_words:"true"`
	AlipayURL            Text  `split_words:"true"`
	AlipayRate           Count `split_words:"true"`

	WechatMerchantID     Text  `split_words:"true"`
	WechatCertSerial     Text  `split_words:"true"`
	WechatPrivateKey     Text  `split_words:"true"`
	WechatPrivateKeyFile Text  `split_words:"true"`
	WechatPublicKey      Text  `split_words:"true"`
	WechatPublicKeyFile  Text  `split_words:"true"`
	WechatPublicKeyID    Text  `split_words:"true"`
	WechatURL            Text  `split_words:"true"`
	WechatRate           Count `split_words:"true"`
}

// secretFile is a setting that may also be given as the path of a file.
type secretFile struct {
	name  string
	value *Text
	file  Text
}

func (p *Providers) secretFiles() []secretFile {
	return []secretFile{
		{name: "STRIPE_KEY", value: &p.StripeKey, file: p.StripeKeyFile},
		{name: "ALIPAY_PRIVATE_KEY", value: &p.AlipayPrivateKey, file: p.AlipayPrivateKeyFile},
		{name: "ALIPAY_PUBLIC_KEY", value: &p.AlipayPublicKey, file: p.AlipayPublicKeyFile},
		{name: "ALIPAY_APP_CERT", value: &p.AlipayAppCert, file: p.AlipayAppCertFile},
		{name: "ALIPAY_ROOT_CERT", value: &p.AlipayRootCert, file: p.AlipayRootCertFile},
		{name: "WECHAT_PRIVATE_KEY", value: &p.WechatPrivateKey, file: p.WechatPrivateKeyFile},
		{name: "WECHAT_PUBLIC_KEY", value: &p.WechatPublicKey, file: p.WechatPublicKeyFile},
	}
}

// Adapter is a built-in gateway.
type Adapter interface {
	shop.RatedGateway
	CheckKeys(ctx context.Context) error
}

// Adapters returns, by name, the adapter of each provider that has any setting.
// A provider that is only half set up is an error, since its trades would stay open.
func (p *Providers) Adapters() (map[string]Adapter, error) {
	adapters := map[string]Adapter{}
	stripeConfig := stripe.Config{Key: string(p.StripeKey), URL: string(p.StripeURL), Rate: int(p.StripeRate)}
	alipayConfig := alipay.Config{
		AppID:      string(p.AlipayAppID),
		PrivateKey: string(p.AlipayPrivateKey),
		PublicKey:  string(p.AlipayPublicKey),
		AppCert:    string(p.AlipayAppCert),
		RootCert:   string(p.AlipayRootCert),
		URL:        string(p.AlipayURL),
		Rate:       int(p.AlipayRate),
	}
	wechatConfig := wechatpay.Config{
		MerchantID:  string(p.WechatMerchantID),
		CertSerial:  string(p.WechatCertSerial),
		PrivateKey:  string(p.WechatPrivateKey),
		PublicKey:   string(p.WechatPublicKey),
		PublicKeyID: string(p.WechatPublicKeyID),
		URL:         string(p.WechatURL),
		Rate:        int(p.WechatRate),
	}
	return adapters, cmp.Or(
		addAdapter(adapters, stripe.Name, stripeConfig, stripe.New),
		addAdapter(adapters, alipay.Name, alipayConfig, alipay.New),
		addAdapter(adapters, wechatpay.Name, wechatConfig, wechatpay.New),
	)
}

// wordStart matches where a word begins inside a field's name, as twice in PublicKeyID.
var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

func addAdapter[Config comparable, Made Adapter](adapters map[string]Adapter, name string, config Config, newAdapter func(Config) (Made, error)) error {
	var unset Config
	if config == unset {
		return nil
	}
	made, err := newAdapter(config)
	if wrong, ok := errors.AsType[*gateway.ConfigError](err); ok {
		return &Error{Variable: strings.ToUpper(name + "_" + wordStart.ReplaceAllString(wrong.Field, "${1}_$2")), Err: wrong.Err}
	}
	if err != nil {
		return err
	}
	adapters[name] = made
	return nil
}

// joinGateways joins the adapters and the shop's hook, which may be nil. It returns nil if there is no gateway at all.
func (p *Providers) joinGateways(hook shop.Gateway) (shop.Gateway, error) {
	adapters, err := p.Adapters()
	if err != nil {
		return nil, err
	}
	gateways := map[string]shop.Gateway{}
	for name, adapter := range adapters {
		gateways[name] = adapter
	}
	if hook != nil {
		gateways[gateway.Others] = gateway.Limit(hook, shop.Rate{Name: "gateway", PerSecond: int(p.GatewayRate)})
	} else if p.GatewayRate > 0 {
		return nil, &Error{Variable: "GATEWAY_RATE", Err: errors.New("it limits only GATEWAY_URL, which is not set; each provider has its own, such as STRIPE_RATE")}
	}
	if len(gateways) == 0 {
		return nil, nil
	}
	return gateway.NewChooser(gateways)
}
