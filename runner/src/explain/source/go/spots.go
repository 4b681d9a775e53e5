// Lists, as JSON, the expressions with numbers for values in each Go package under a directory.
// Only Go's own type checker knows which those are. It runs with the target's GOARCH.
//
//	spots ROOT GO TAGS
package main

import (
	"encoding/json"
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

type File struct {
	Path string
	// Where the package clause ends.
	Clause int
	Nodes  []*Node
}

type Node struct {
	Start, End, Line int
	Function         string
	// variable, memory, constant, literal, convert, operator, update, own, system, foreign or other
	Kind string
	// An operator's sign, or a function's name.
	Name string
	// The basic type, and any named type that stands for it; or `any`, and a type parameter.
	Type, Named string
	// Where the sign of `a += b` is.
	Sign     int
	Children []*Node
}

var files = token.NewFileSet()

func main() {
	root, tool, tags := os.Args[1], os.Args[2], os.Args[3]
	build.Default.BuildTags = strings.Split(tags, ",")
	var packages []*build.Package
	imports := []string{"list", "-e", "-export", "-tags", tags, "-f", "{{.ImportPath}}={{.Export}}", "unsafe"}
	filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil
		}
		name := entry.Name()
		if path != root && (name == "vendor" || name == "testdata" || name[0] == '.' || name[0] == '_') {
			return fs.SkipDir
		}
		found, _ := build.ImportDir(path, 0)
		packages = append(packages, found)
		for _, name := range append(append(found.Imports, found.TestImports...), found.XTestImports...) {
			if name != "C" {
				imports = append(imports, name)
			}
		}
		return nil
	})
	listed, _ := exec.Command(tool, imports...).Output()
	exports := map[string]string{}
	for _, line := range strings.Split(string(listed), "\n") {
		if pair := strings.SplitN(line, "=", 2); len(pair) == 2 {
			exports[pair[0]] = pair[1]
		}
	}
	config := types.Config{
		Importer:    importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) }),
		Sizes:       types.SizesFor("gc", build.Default.GOARCH),
		FakeImportC: true,
		// What has no type is not listed.
		Error: func(error) {},
	}
	all := []File{}
	for _, found := range packages {
		all = append(all, list(config, root, found.Dir, append(append(found.GoFiles, found.CgoFiles...), found.TestGoFiles...))...)
		all = append(all, list(config, root, found.Dir, found.XTestGoFiles)...)
	}
	json.NewEncoder(os.Stdout).Encode(all)
}

type walker struct {
	types.Info
	own      *types.Package
	root     string
	function string
	// The name under which the file imports each package.
	imports map[*types.Package]string
}

func list(config types.Config, root, directory string, names []string) (all []File) {
	var trees []*ast.File
	for _, name := range names {
		if tree, err := parser.ParseFile(files, filepath.Join(directory, name), nil, 0); err == nil {
			trees = append(trees, tree)
		}
	}
	w := walker{root: root}
	w.Types, w.Uses = map[ast.Expr]types.TypeAndValue{}, map[*ast.Ident]types.Object{}
	w.Scopes = map[ast.Node]*types.Scope{}
	w.own, _ = config.Check(directory, files, trees, &w.Info)
	for _, tree := range trees {
		file := File{Path: files.File(tree.Pos()).Name(), Clause: offset(tree.Name.End()), Nodes: []*Node{}}
		w.imports = map[*types.Package]string{}
		if scope := w.Scopes[tree]; scope != nil {
			for _, name := range scope.Names() {
				if imported, ok := scope.Lookup(name).(*types.PkgName); ok {
					w.imports[imported.Imported()] = name
				}
			}
		}
		for _, declaration := range tree.Decls {
			if function, ok := declaration.(*ast.FuncDecl); ok && function.Body != nil {
				w.function = function.Name.Name
				file.Nodes = append(file.Nodes, w.inside(function.Body)...)
				continue
			}
			ast.Inspect(declaration, func(node ast.Node) bool {
				if variable, ok := node.(*ast.ValueSpec); ok {
					w.function = variable.Names[0].Name
				}
				function, ok := node.(*ast.FuncLit)
				if ok {
					file.Nodes = append(file.Nodes, w.inside(function.Body)...)
				}
				return !ok
			})
		}
		all = append(all, file)
	}
	return all
}

func offset(place token.Pos) int { return files.PositionFor(place, false).Offset }

// The nodes within something that is not itself read as a value.
func (w *walker) inside(outer ast.Node) []*Node {
	nodes := []*Node{}
	values := func(all ...ast.Expr) {
		for _, value := range all {
			if value != nil {
				nodes = append(nodes, w.value(value))
			}
		}
	}
	within := func(inner ast.Node) { nodes = append(nodes, w.inside(inner)...) }
	switch it := outer.(type) {
	case *ast.AssignStmt:
		if it.Tok != token.ASSIGN && it.Tok != token.DEFINE && isPure(it.Lhs[0]) {
			node := w.node(it.Lhs[0], it.TokPos)
			node.Kind, node.Name = "update", strings.TrimSuffix(it.Tok.String(), "=")
			node.Sign, node.End = offset(it.TokPos), offset(it.End())
			node.Children = []*Node{w.value(it.Lhs[0]), w.value(it.Rhs[0])}
			return []*Node{node}
		}
		for _, target := range it.Lhs {
			within(target)
		}
		values(it.Rhs...)
	case *ast.IncDecStmt:
		within(it.X)
	case *ast.ExprStmt:
		within(it.X)
	case *ast.GoStmt:
		within(it.Call)
	case *ast.DeferStmt:
		within(it.Call)
	case *ast.RangeStmt:
		values(it.X)
		within(it.Body)
	case *ast.SelectorExpr:
		within(it.X)
	case *ast.ParenExpr:
		within(it.X)
	case *ast.CallExpr:
		within(it.Fun)
		values(it.Args...)
	case *ast.KeyValueExpr:
		values(it.Value)
	case *ast.CaseClause:
		for _, statement := range it.Body {
			within(statement)
		}
	case *ast.ValueSpec:
		values(it.Values...)
	case *ast.FuncLit:
		within(it.Body)
	case *ast.SelectStmt, *ast.TypeSpec:
	default:
		if declaration, ok := it.(*ast.GenDecl); ok && declaration.Tok != token.VAR {
			break
		} else if address, ok := it.(*ast.UnaryExpr); ok && address.Op == token.AND {
			return w.inside(address.X)
		} else if value, ok := it.(ast.Expr); ok && (w.Types[value].IsType() || w.Types[value].Value != nil) {
			break
		}
		ast.Inspect(outer, func(child ast.Node) bool {
			if value, ok := child.(ast.Expr); ok && child != outer {
				values(value)
			} else if child != nil && child != outer {
				within(child)
			}
			return child == outer
		})
	}
	return nodes
}

func (w *walker) node(value ast.Expr, key token.Pos) *Node {
	node := &Node{Start: offset(value.Pos()), End: offset(value.End()), Line: files.PositionFor(key, false).Line}
	node.Function, node.Kind, node.Children = w.function, "other", []*Node{}
	known := w.Types[value]
	if known.Type == nil || known.IsType() {
		return node
	}
	if _, isParameter := known.Type.(interface{ Constraint() types.Type }); isParameter {
		node.Type, node.Named = "any", known.Type.String()
		return node
	}
	basic, ok := known.Type.Underlying().(*types.Basic)
	if !ok || basic.Info()&(types.IsInteger|types.IsFloat|types.IsBoolean) == 0 {
		return node
	}
	if basic.Info()&types.IsUntyped == 0 {
		node.Type = types.Typ[basic.Kind()].Name()
	} else if basic.Kind() == types.UntypedBool {
		node.Type = "bool"
	}
	if named, ok := known.Type.(*types.Named); ok {
		object := named.Obj()
		prefix, isImported := w.imports[object.Pkg()]
		switch {
		case strings.Contains(named.String(), "["):
			node.Type = ""
		case isImported && object.Exported():
			node.Named = prefix + "." + object.Name()
		case object.Parent() == w.own.Scope():
			node.Named = object.Name()
		default:
			node.Type = ""
		}
	}
	return node
}

func (w *walker) value(value ast.Expr) *Node {
	if inner, ok := value.(*ast.ParenExpr); ok && w.Types[value].Value == nil {
		return w.value(inner.X)
	}
	node := w.node(value, value.Pos())
	if w.Types[value].Value != nil {
		node.Kind = "constant"
		if _, ok := value.(*ast.BasicLit); ok {
			node.Kind = "literal"
		}
		return node
	}
	switch it := value.(type) {
	case *ast.Ident:
		node.Kind = "variable"
	case *ast.SelectorExpr, *ast.IndexExpr, *ast.StarExpr:
		node.Kind = "memory"
	case *ast.UnaryExpr:
		node.Kind, node.Name = "operator", it.Op.String()
	case *ast.BinaryExpr:
		node = w.node(value, it.OpPos)
		node.Kind, node.Name = "operator", it.Op.String()
	case *ast.CallExpr:
		node.Kind, node.Name = w.callee(it.Fun)
	}
	node.Children = w.inside(value)
	return node
}

func (w *walker) callee(function ast.Expr) (kind, name string) {
	if w.Types[function].IsType() {
		return "convert", ""
	}
	word, _ := function.(*ast.Ident)
	if selector, ok := function.(*ast.SelectorExpr); ok {
		word = selector.Sel
	}
	object, ok := w.Uses[word].(*types.Func)
	switch {
	case !ok || object.Pkg() == nil:
		return "memory", ""
	case object.Pkg().Path() == "math" || object.Pkg().Path() == "math/cmplx":
		return "system", word.Name
	case strings.HasPrefix(files.Position(object.Pos()).Filename, w.root):
		return "own", word.Name
	}
	return "foreign", word.Name
}

// Whether it can be evaluated twice to no effect.
func isPure(value ast.Expr) bool {
	pure := true
	ast.Inspect(value, func(node ast.Node) bool {
		_, isCall := node.(*ast.CallExpr)
		unary, _ := node.(*ast.UnaryExpr)
		pure = pure && !isCall && (unary == nil || unary.Op != token.ARROW)
		return pure
	})
	return pure && files.Position(value.Pos()).Line == files.Position(value.End()).Line
}
