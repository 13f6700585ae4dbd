-- What this database was built from.
-- Grain: one row.

select format_version, fingerprint from manifest_publication
