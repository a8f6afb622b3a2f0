package template

import (
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

// call is a function's arguments, with their size, before it is made.
type call struct {
	size
	arguments []any
	stepsLeft float64
}

func (c call) text(i int) string {
	text, _ := c.arguments[i].(string)
	return text
}

func (c call) length(i int) float64 { return float64(len(c.text(i))) }

func (c call) count(i int, part string) float64 { return float64(strings.Count(c.text(i), part)) }

func (c call) number(i int) float64 {
	number, _ := c.arguments[i].(int)
	return float64(number)
}

// reaches lists the functions that do not look all the way into their arguments.
func reaches() map[string]reach {
	table := map[string]reach{}
	for name := range strings.FieldsSeq(`index eq ne lt le gt ge get set unset hasKey dig pluck list tuple dict
		default empty coalesce all any ternary first mustFirst last mustLast typeOf typeIs typeIsLike kindOf kindIs`) {
		table[name] = reachNothing
	}
	for name := range strings.FieldsSeq(`append mustAppend push mustPush prepend mustPrepend concat rest mustRest
		initial mustInitial reverse mustReverse compact mustCompact chunk mustChunk keys values pick omit`) {
		table[name] = reachItems
	}
	return table
}

// predictions lists the functions whose time or result can be out of proportion
// to the size of their arguments.
func predictions() map[string]func(call) cost {
	table := map[string]func(call) cost{}
	add := func(names string, predict func(call) cost) {
		for name := range strings.FieldsSeq(names) {
			table[name] = predict
		}
	}
	addTextPredictions(add)
	addCollectionPredictions(add)
	addRegexpPredictions(add)
	addCryptoPredictions(add)
	return table
}

func addTextPredictions(add func(string, func(call) cost)) {
	add("repeat", func(c call) cost { return cost{memory: c.number(0) * c.length(1)} })
	add("indent nindent", func(c call) cost {
		return cost{steps: c.count(1, "\n") / 8, memory: c.length(1) + c.number(0)*(c.count(1, "\n")+1)}
	})
	add("replace", func(c call) cost {
		matches := c.count(2, c.text(0))
		return cost{steps: matches / 8, memory: c.length(2) + matches*c.length(1)}
	})
	add("wrapWith", func(c call) cost {
		lines := 2*c.length(2)/max(c.number(0), 1) + 1
		return cost{steps: c.bytes / 8, memory: c.length(2) + lines*c.length(1)}
	})
	add("trimAll trimall", func(c call) cost { return cost{steps: c.length(0) * c.length(1) / 256} })
	add("printf", printfCost)
	add("randAlpha randAlphaNum randAscii randNumeric", func(c call) cost { return cost{steps: 12 * c.number(0)} })
	add("randBytes", func(c call) cost { return cost{steps: c.number(0) / 8, memory: 3 * c.number(0)} })
	add(`camelcase snakecase kebabcase swapcase title untitle initials nospace shuffle wrap quote html js urlquery
		urlParse urlJoin toDate mustToDate date int int64 float64 toDecimal add add1 sub mul div mod max min biggest
		maxf minf ceil floor round slice mustSlice duration durationRound atoi dateModify date_modify mustDateModify must_date_modify`,
		func(c call) cost { return cost{steps: c.bytes/4 + 2*c.items} })
	add("uuidv4 encryptAES", func(call) cost { return cost{steps: 8} })
	add("dateInZone date_in_zone htmlDateInZone", func(c call) cost { return cost{steps: 200 + c.bytes/4} })
	add("addf add1f subf mulf divf", func(c call) cost {
		// Exact decimals grow with each operand.
		return cost{steps: 40*math.Pow(float64(len(c.arguments)), 2) + c.bytes/4 + 2*c.items}
	})
	add("semver semverCompare", func(c call) cost { return cost{steps: 20*c.bytes + c.bytes*c.bytes/16} })
}

func addCollectionPredictions(add func(string, func(call) cost)) {
	add("until", func(c call) cost { return rangeCost(0, c.number(0), 1) })
	add("untilStep", func(c call) cost { return rangeCost(c.number(0), c.number(1), c.number(2)) })
	add("seq", seqCost)
	add("split splitList", func(c call) cost { return splitCost(c.count(1, c.text(0))) })
	add("splitn", func(c call) cost {
		if c.number(1) < 0 {
			return splitCost(c.count(2, c.text(0)))
		}
		return splitCost(min(c.number(1), c.length(2)))
	})
	add("join", func(c call) cost { return cost{memory: c.bytes + c.items*c.length(0)} })
	add("list tuple pluck set", func(c call) cost { return cost{memory: bytesPerItem * float64(len(c.arguments))} })
	add("dict", dictCost)
	add("sortAlpha", func(c call) cost { return cost{steps: 3 * c.steps()} })
	add("uniq mustUniq", func(c call) cost { return cost{steps: lengthOf(c.arguments[0]) * (c.items + c.bytes/512) / 4} })
	add("without mustWithout", func(c call) cost { return cost{steps: float64(len(c.arguments)) * (c.items + c.bytes/512) / 2} })
	add("deepCopy mustDeepCopy merge mustMerge mergeOverwrite mustMergeOverwrite", func(c call) cost {
		return cost{steps: c.items * float64(8+c.depth), memory: 2 * bytesPerItem * c.items}
	})
	add("toJson mustToJson toRawJson mustToRawJson", func(c call) cost { return cost{steps: c.steps()} })
	add("toPrettyJson mustToPrettyJson", func(c call) cost {
		return cost{steps: 2 * c.steps(), memory: c.bytes + 4*c.items*float64(c.depth)}
	})
	add("toYaml", func(c call) cost {
		// Each line of a string is indented to its depth.
		return cost{steps: 8*c.items + c.bytes/3, memory: (c.bytes + 2*c.items) * float64(max(1, c.depth-4))}
	})
	add("fromJson mustFromJson", func(c call) cost {
		nodes := c.count(0, ",") + c.count(0, ":") + c.count(0, "[") + c.count(0, "{")
		return cost{steps: 3*nodes + c.bytes/bytesPerStep, memory: c.bytes + 2*bytesPerItem*nodes}
	})
	add("fromYaml", func(c call) cost {
		parse := parseCost(c.text(0))
		steps := parse.steps
		if c.count(0, "&") > 0 {
			steps += min(4*maxAliased, steps*(math.Pow(2, min(c.count(0, "*"), 20))-1))
		}
		return cost{steps: steps, memory: c.bytes + 4*steps + parse.memory}
	})
}

func lengthOf(list any) float64 {
	if value := reflect.ValueOf(list); value.Kind() == reflect.Slice {
		return float64(value.Len())
	}
	return 0
}

func rangeCost(start, stop, step float64) cost {
	if step == 0 {
		return cost{}
	}
	// Near the ends of int, sprig's counter wraps around and never stops.
	if max(math.Abs(start), math.Abs(stop))+math.Abs(step) > 1<<53 {
		return cost{memory: math.Inf(1)}
	}
	items := math.Abs((stop - start) / step)
	return cost{steps: items / 8, memory: items * bytesPerItem}
}

func seqCost(c call) cost {
	var items cost
	switch len(c.arguments) {
	case 1:
		items = rangeCost(1, c.number(0), 1)
	case 2:
		items = rangeCost(c.number(0), c.number(1), 1)
	case 3:
		items = rangeCost(c.number(0), c.number(2), c.number(1))
	}
	return cost{steps: 16 * items.steps, memory: 2 * items.memory}
}

func splitCost(parts float64) cost {
	return cost{steps: 2 * parts, memory: 2 * bytesPerItem * parts}
}

// dictCost pays for the keys, which are printed whatever they are.
func dictCost(c call) cost {
	var keys size
	for i := 0; i < len(c.arguments); i += 2 {
		if keys.add(c.arguments[i], reachAll, 0) != nil {
			return cost{steps: math.Inf(1)}
		}
	}
	return cost{steps: keys.steps(), memory: keys.bytes + bytesPerItem*(keys.items+8)}
}

var (
	verbOptions = regexp.MustCompile(`%[-+# \d.*\[\]]+`)
	digitRun    = regexp.MustCompile(`\d+`)
)

// printfCost allows for widths, which pad each item of a list, and for verbs
// that name the same argument again.
func printfCost(c call) cost {
	// fmt takes no width above about this.
	const widest = 1e7
	verbs := c.count(0, "%")
	if verbs*8 > c.stepsLeft {
		return cost{steps: verbs * 8}
	}
	var starWidth float64
	for _, argument := range c.arguments {
		if value := reflect.ValueOf(argument); value.CanInt() {
			starWidth = max(starWidth, min(math.Abs(float64(value.Int())), widest))
		}
	}
	// The format and the arguments themselves are items too.
	padded := c.items - float64(len(c.arguments)) + 1
	passes, padding := 1.0, 0.0
	for _, options := range verbOptions.FindAllString(c.text(0), -1) {
		passes += float64(strings.Count(options, "["))
		padding += float64(strings.Count(options, "*")) * starWidth
		for _, digits := range digitRun.FindAllString(options, -1) {
			width, _ := strconv.ParseFloat(digits, 64)
			padding += min(width, widest)
		}
	}
	return cost{
		steps:  4*verbs + c.length(0)/4 + (passes-1)*c.steps() + padding*padded/bytesPerStep,
		memory: passes*c.bytes + padding*padded,
	}
}
