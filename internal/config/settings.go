package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// setting is one key of the files. Its variable is SAGGAR_ and the name in capitals.
type setting struct {
	name string
	// userOnly settings are refused in a project's file, which anyone may have written.
	userOnly bool
	set      func(*Settings, value) error
}

func settings() []setting {
	return append([]setting{
		{name: "hermetic", set: func(s *Settings, v value) error {
			return choose(&s.Hermetic, v, HermeticOn, HermeticOff, HermeticStrict)
		}},
		{name: "relocate", set: func(s *Settings, v value) error {
			return choose(&s.Relocate, v, RelocateAuto, RelocateOn, RelocateOff)
		}},
		{name: "precompile", set: func(s *Settings, v value) error {
			return choose(&s.Precompile, v, PrecompileAuto, PrecompileOff, PrecompileAlways)
		}},
		{name: "observe", set: func(s *Settings, v value) error { return toggle(&s.Observe, v) }},
		{name: "cache", set: func(s *Settings, v value) error { return toggle(&s.Cache, v) }},
		{name: "pass_env", set: setPassEnv},
		{name: "jobs", set: func(s *Settings, v value) error { return setCount(&s.Jobs, v) }},
		{name: "memory", set: func(s *Settings, v value) (err error) {
			s.Memory, err = ParseSize(v.text)
			return err
		}},
		{name: "cache_size", set: func(s *Settings, v value) (err error) {
			s.CacheSize, err = ParseSize(v.text)
			return err
		}},
		{name: "plugins", userOnly: true, set: setPlugins},
		{name: "plugin_timeout", set: func(s *Settings, v value) error { return setDuration(&s.PluginTimeout, v) }},
	}, remoteSettings()...)
}

// value is what a variable or a key of a file says.
type value struct {
	text string
	// items is set, beside text, when a file gave an array.
	items []string
	// dir is the folder of the file, if the value comes from one.
	dir string
}

// list is the array, or else the text cut at its commas.
func (v value) list() []string {
	if v.items != nil {
		return v.items
	}
	var items []string
	for item := range strings.SplitSeq(v.text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func choose[T ~string](choice *T, v value, choices ...T) error {
	word := strings.ToLower(v.text)
	switch word {
	case "true", "yes", "1":
		word = "on"
	case "false", "no", "0":
		word = "off"
	}
	if slices.Contains(choices, T(word)) {
		*choice = T(word)
		return nil
	}
	names := make([]string, len(choices))
	for i, name := range choices {
		names[i] = string(name)
	}
	last := len(names) - 1
	return fmt.Errorf("%q is not %s or %s", v.text, strings.Join(names[:last], ", "), names[last])
}

func toggle(on *bool, v value) error {
	var word string
	err := choose(&word, v, "on", "off")
	*on = word == "on"
	return err
}

func setPassEnv(s *Settings, v value) error {
	s.PassEnv = v.list()
	for _, entry := range s.PassEnv {
		// What follows = may be a secret, so the message leaves it out.
		if name, _, assigned := strings.Cut(entry, "="); assigned {
			return fmt.Errorf("give the name %q alone, without a value", name)
		}
		if entry == "" || strings.ContainsAny(entry, " \t,") {
			return fmt.Errorf("%q is not the name of one variable", entry)
		}
	}
	return nil
}

func setCount(count *int, v value) (err error) {
	if *count, err = strconv.Atoi(v.text); err != nil || *count < 1 {
		return fmt.Errorf("%q is not a whole number above 0", v.text)
	}
	return nil
}

func setPlugins(s *Settings, v value) error {
	s.Plugins = nil
	for _, item := range v.list() {
		if item == "" {
			return errors.New("a path is empty")
		}
		path, err := absolute(item, v.dir)
		if err != nil {
			return err
		}
		s.Plugins = append(s.Plugins, path)
	}
	return nil
}

func setDuration(duration *time.Duration, v value) (err error) {
	if *duration, err = time.ParseDuration(v.text); err != nil || *duration <= 0 {
		return fmt.Errorf("%q is not a time such as 30s or 2m", v.text)
	}
	return nil
}

// sizeUnits are the powers of 1024, from the first.
const sizeUnits = "KMGT"

// ParseSize reads a size above 0, such as 1500M, 8G or 1.5GiB. Units are powers
// of 1024, and a bare number counts bytes.
func ParseSize(text string) (int64, error) {
	number := strings.ToUpper(strings.TrimSpace(text))
	number = strings.TrimSuffix(strings.TrimSuffix(number, "IB"), "B")
	scale := 1.0
	if number != "" {
		if power := strings.IndexByte(sizeUnits, number[len(number)-1]); power >= 0 {
			scale = math.Pow(1024, float64(power+1))
			number = number[:len(number)-1]
		}
	}
	count, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if size := count * scale; err == nil && size >= 1 && size < math.MaxInt64 {
		return int64(size), nil
	}
	return 0, fmt.Errorf("%q is not a size such as 1500M or 8G", text)
}

// FormatSize writes a size to about three digits, as ParseSize reads it.
func FormatSize(size int64) string {
	if size < 1024 {
		return fmt.Sprintf("%dB", size)
	}
	count, power := float64(size)/1024, 0
	for ; count >= 1024 && power < len(sizeUnits)-1; power++ {
		count /= 1024
	}
	decimals := 1
	if count >= 100 {
		decimals = 0
	}
	return strings.TrimSuffix(strconv.FormatFloat(count, 'f', decimals, 64), ".0") + sizeUnits[power:power+1]
}
