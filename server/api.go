package server

import (
	"context"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"github.com/patchbench/patchbench/internal/model"
)

const apiPrefix = "/api/v1"

// An endpoint is one operation of the API. Its path is below apiPrefix.
type endpoint struct {
	method, path, id, summary string
	rule                      rule
	status                    int          // of success, if not the usual one
	form                      reflect.Type // describes a multipart body that the handler reads itself
}

type apiRouter struct {
	*Server
	api huma.API
}

type reply[T any] struct{ Body T }

// Parameters of paths. The rule has already loaded what they name.
type (
	ProjectPath struct {
		Name string `path:"name" doc:"The project."`
	}
	ComparisonPath struct {
		ID int64 `path:"id"`
	}
	UserPath struct {
		User string `path:"user"`
	}
)

func (s *Server) addAPI() {
	config := huma.DefaultConfig("patchbench", "1")
	// The built-in documentation page loads remote scripts, and $schema links would lead nowhere.
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", "", nil
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	router := apiRouter{s, humaecho.NewV4(s.echo, config)}
	router.addComparisons()
	router.addProjects()
	router.addAccounts()
	router.addTrackers()
	s.route(http.MethodGet, apiPrefix+"/openapi.json", noLookup, func(c echo.Context, _ *visit) error {
		return c.JSON(http.StatusOK, router.api.OpenAPI())
	})
}

// answer registers an endpoint that replies with JSON.
func answer[In, Out any](r apiRouter, e endpoint, handle func(context.Context, *visit, *In) (Out, error)) {
	register(r, e, func(ctx context.Context, v *visit, in *In) (*reply[Out], error) {
		out, err := handle(ctx, v, in)
		return &reply[Out]{out}, err
	})
}

// act registers an endpoint that replies with no content.
func act[In any](r apiRouter, e endpoint, handle func(context.Context, *visit, *In) error) {
	register(r, e, func(ctx context.Context, v *visit, in *In) (*struct{}, error) { return nil, handle(ctx, v, in) })
}

func register[In, Out any](r apiRouter, e endpoint, handle func(context.Context, *visit, *In) (*Out, error)) {
	op := huma.Operation{Method: e.method, Path: apiPrefix + e.path, OperationID: e.id, Summary: e.summary, DefaultStatus: e.status}
	r.rules[op.Method+" "+strings.NewReplacer("{", ":", "}", "").Replace(op.Path)] = e.rule
	huma.Register(r.api, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, visitOf(ctx), in)
		if err != nil {
			return nil, problem(r.explain(err))
		}
		return out, nil
	})
	if e.form != nil {
		// Described on a copy, or huma would read the body too.
		document := r.api.OpenAPI()
		described := *document.Paths[op.Path].Post
		form := &huma.MediaType{Schema: document.Components.Schemas.Schema(e.form, true, "")}
		described.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"multipart/form-data": form}}
		document.Paths[op.Path].Post = &described
	}
}

// roleBody is the body of the requests that grant a role.
type roleBody struct {
	Role model.Role `json:"role" enum:"contributor,reviewer,admin"`
}
