-- +goose Up

-- Names an invitation to administrators, who no longer have its link.
ALTER TABLE invitations ADD COLUMN id bigint GENERATED ALWAYS AS IDENTITY UNIQUE;
